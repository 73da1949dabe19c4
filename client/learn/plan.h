#pragma once

#include <cstdint>
#include <vector>

#include "client/learn/curvature.h"
#include "client/learn/estimator.h"
#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

// The settings of `paper` or `two-point`: those given, and defaults for the
// rest that are scaled from episodes of the start.
struct DescentPlan {
  int directions = 0;       // J
  double radius = 0;        // r
  double step_size = 0;     // eta
  int iterations = 0;       // M
  Coordinates coordinates;  // In which r and eta are measured.
  Curvature curvature;
  double cost_scale = 0;  // The part of the start's cost that could change.
  Tariff tariff;
  double start_lost_share = 0;
};

// The first episodes of EpisodeSeeds(seed) under the start, enough to plan by.
absl::StatusOr<Recording> RunPilot(EpisodeRunner& runner, const Policy& start,
                                   int horizon, uint64_t seed);

// `action_curvature` is LinearStart's, or empty. Unless the radius is given,
// it is tried on the plant.
absl::StatusOr<DescentPlan> MakePlan(EpisodeRunner& runner, Estimator estimator,
                                     const LearnOptions& options,
                                     const Recording& pilot,
                                     uint64_t pilot_seed,
                                     std::vector<double> action_curvature);

}  // namespace nlq
