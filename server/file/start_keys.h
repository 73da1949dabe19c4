#pragma once

#include "common/file/field.h"
#include "server/file/vocabulary.h"
#include "server/plant_spec.h"

namespace nlq {

// Reads `initial_state`: a shape about the setpoint, or a value for each state.
absl::Status ReadInitialState(const Field& field, Vocabulary& words,
                              PlantSpec& spec);

}  // namespace nlq
