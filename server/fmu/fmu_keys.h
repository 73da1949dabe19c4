// A plant given by `fmu`: see docs/fmu.md.
#pragma once

#include <memory>

#include "server/file/external_keys.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// Fills in `spec`, and starts the workers that run the FMU's code.
absl::StatusOr<std::unique_ptr<Simulator>> ReadFmuPlant(
    const Section& file, const FileContext& context, PlantSpec& spec);

}  // namespace nlq
