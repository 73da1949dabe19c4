// Gradients of the cost in the gains, from costs alone. For J directions U_j,
// uniform on the sphere of radius r in D = p (n + d) dimensions:
//
//   one-point (Algorithm 1)   mean_j  D / r^2   C(K + U_j) U_j
//   two-point                 mean_j  D / 2r^2  (C(K + U_j) - C(K - U_j)) U_j
//
// Each has as its mean the gradient of the cost averaged over the ball of
// radius r. The two costs of a pair come from one seed.
#pragma once

#include <cstdint>
#include <vector>

#include "client/episode_runner.h"
#include "client/learn/comparison.h"
#include "common/policy.h"

namespace nlq {

enum class Estimator : uint8_t { kOnePoint, kTwoPoint };

inline int EpisodesPerDirection(Estimator estimator) {
  return estimator == Estimator::kTwoPoint ? 2 : 1;
}

// Gains measured as K = left Z right, with Z on the sphere. The estimate is
// then the gradient in Z, carried back to a move in K. Both are empty for the
// plant's own units.
struct Coordinates {
  std::vector<double> left;   // p x p, row by row.
  std::vector<double> right;  // (n + d) x (n + d).
};

struct GradientRequest {
  Estimator estimator = Estimator::kOnePoint;
  int directions = 0;  // J
  double radius = 0;   // r
  // Direction j runs on episode j of EpisodeSeeds(seed).
  uint64_t seed = 0;
  // Gives the horizon, and what a lost episode counts as. A pair with a lost
  // episode counts as a large difference of the right sign.
  Tariff tariff;
  Coordinates coordinates;
};

struct GradientEstimate {
  std::vector<double> gradient;  // Laid out as the gains.
  double mean_charge = 0;        // Of the perturbed episodes.
  double lost_share = 0;
};

absl::StatusOr<GradientEstimate> EstimateGradient(
    EpisodeRunner& runner, const Policy& policy,
    const GradientRequest& request);

}  // namespace nlq
