#pragma once

#include <memory>

#include "common/file/section.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// A plant given by `A`, `B` and `C`. It fills in `spec`.
absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(const Section& file,
                                                           PlantSpec& spec);

}  // namespace nlq
