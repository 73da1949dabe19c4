#pragma once

#include <memory>

#include "server/sdk/user_simulator.h"
#include "server/simulated_plant.h"

namespace nlq {

// A user's C++ code under the rules of a plant.
absl::StatusOr<std::unique_ptr<SimulatedPlant>> MakeUserPlant(
    const sdk::PlantInfo& info, UserCode code);

}  // namespace nlq
