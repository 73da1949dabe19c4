#pragma once

#include <cstdint>
#include <vector>

#include "client/analyse/state_space.h"
#include "client/identify/model.h"

namespace nlq {

// Linear plants that the data allow, beside the model's own.
struct PlausiblePlants {
  std::vector<StateSpace> plants;  // None if the model fits to rounding.
  // Whether episodes differ from each other by more than their noise explains.
  // Each plant is then that of one episode.
  bool vary = false;
};

// The model's errors in `data` are regressed on its state and the actions. A
// wild bootstrap over episodes gives the doubt in those slopes, and a
// random-effects fit each episode's own.
PlausiblePlants DrawPlants(const Model& model, const Dataset& data, int count,
                           uint64_t seed);

}  // namespace nlq
