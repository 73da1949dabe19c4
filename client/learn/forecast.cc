#include "client/learn/forecast.h"

#include <cmath>

namespace nlq {

std::optional<Estimate> Forecast::Sharpen(std::span<const double> costs) const {
  if (of_episodes.empty() || costs.size() < of_episodes.size()) {
    return std::nullopt;
  }
  RunningMean plain;
  RunningMean surprise;
  for (size_t e = 0; e < of_episodes.size(); ++e) {
    plain.Add(costs[e]);
    surprise.Add(costs[e] - of_episodes[e]);
  }
  RunningMean expected;
  for (const double cost : of_draws) expected.Add(cost);
  const double error = std::hypot(expected.estimate().standard_error,
                                  surprise.estimate().standard_error);
  // The episodes' own spread would flatter them if they missed the rare starts.
  const double plain_variance = (expected.variance() + surprise.variance()) /
                                static_cast<double>(costs.size());
  if (!(surprise.variance() < plain.variance() / 2 &&
        error * error < plain_variance)) {
    return std::nullopt;
  }
  return Estimate{expected.estimate().mean + surprise.estimate().mean, error};
}

}  // namespace nlq
