#include "client/check/small_actions.h"

#include <algorithm>
#include <cmath>

#include "common/random.h"

namespace nlq {

double SmallAmplitude(const Description& plant, int j) {
  constexpr double kShare = 0.01;
  const double half_range =
      plant.action_limit.max[j] / 2 - plant.action_limit.min[j] / 2;
  return kShare * std::min(half_range, std::max(1.0, std::abs(plant.trim[j])));
}

std::vector<double> SmallActions(const Description& plant, uint64_t seed,
                                 int steps) {
  std::vector<double> actions(static_cast<size_t>(steps) * plant.p());
  FillUniform(seed, actions);
  for (size_t i = 0; i < actions.size(); ++i) {
    const int j = static_cast<int>(i % plant.p());
    actions[i] =
        std::clamp(plant.trim[j] + actions[i] * SmallAmplitude(plant, j),
                   plant.action_limit.min[j], plant.action_limit.max[j]);
  }
  return actions;
}

}  // namespace nlq
