#pragma once

#include <optional>
#include <vector>

#include "common/description.h"
#include "server/start_distribution.h"

namespace nlq {

// Row by row, on deviations from the operating point.
struct CostWeights {
  std::vector<double> q;
  std::vector<double> r;
};

// All of a plant but its dynamics.
struct PlantSpec {
  Description description;
  std::optional<StartDistribution> initial_state;  // Or the simulator's own.
  std::optional<CostWeights> weights;              // Or the simulator's costs.
  // One a state, or empty for none.
  std::vector<double> noise_std;
  std::vector<double> measurement_noise_std;
};

}  // namespace nlq
