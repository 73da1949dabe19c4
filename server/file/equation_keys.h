// The kinds of plant whose dynamics stand in the file. Each fills in `spec`.
#pragma once

#include <memory>

#include "common/file/field.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// `A`, `B` and `C`.
absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(const Section& file,
                                                           PlantSpec& spec);

// `next` or `derivatives`.
absl::StatusOr<std::unique_ptr<Simulator>> ReadEquationPlant(
    const Section& file, PlantSpec& spec);

}  // namespace nlq
