#pragma once

#include <memory>

#include "common/file/section.h"
#include "server/file/context.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// A plant given by `A`, `B`, `C` and `D`. It fills in `spec`.
absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(
    const Section& file, const FileContext& context, PlantSpec& spec);

}  // namespace nlq
