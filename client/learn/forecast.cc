#include "client/learn/forecast.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/simulator.h"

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
  const double mean = expected.estimate().mean + surprise.estimate().mean;
  if (mean < 0 && std::ranges::min(costs) >= 0) return std::nullopt;
  return Estimate{mean, error};
}

Forecast Foresee(const Model& model, const Recording& recording) {
  const Matrix starts =
      StartsOf({.episodes = recording.episodes, .horizon = recording.horizon});
  if (starts.rows() != recording.episodes.episodes()) return {};
  const Index draws = std::min(Index{4096}, model.drawn_starts.rows());
  // The model's own noise would only add to that of the plant's episodes.
  const Performance found =
      ModelSimulator(model, recording.horizon)
          .Perform(recording.policy,
                   {.starts = model.StatesFor(
                        Above(starts, model.drawn_starts.topRows(draws))),
                    .noise_scale = 0});
  if (found.lost.head(starts.rows()).any()) return {};
  Forecast forecast{ToRows(found.costs.head(starts.rows()))};
  for (Index e = starts.rows(); e < found.costs.size(); ++e) {
    // In a draw's place, so that two policies' forecasts stay aligned.
    forecast.of_draws.push_back(found.lost[e] ? found.MeanCost()
                                              : found.costs[e]);
  }
  return forecast;
}

}  // namespace nlq
