#include "client/report/response.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/analyse/arrival.h"

namespace nlq {
namespace {

constexpr double kSettledBand = 0.05;
constexpr int kNever = std::numeric_limits<int>::max();

int SettlingSteps(const Description& plant, const Recording& recording,
                  int episode, const std::vector<double>& scale) {
  if (!RanFullTime(recording.episodes.endings[episode])) return kNever;
  std::vector<double> squares(recording.episodes.steps[episode] + 1);
  for (int i = 0; i < plant.n(); ++i) {
    if (scale[i] == 0) continue;
    const std::vector<double> values = Trace(plant, recording, episode, i);
    for (size_t t = 0; t < squares.size(); ++t) {
      squares[t] += std::pow(values[t] / scale[i], 2);
    }
  }
  const double band = kSettledBand * kSettledBand * std::ranges::max(squares);
  auto steps = static_cast<int>(squares.size());
  while (steps > 0 && squares[steps - 1] <= band) --steps;
  if (steps < std::ssize(squares)) return steps;
  return Arrived(recording.episodes, episode, recording.horizon) ? steps - 1
                                                                 : kNever;
}

std::optional<int> MedianSettlingSteps(const Description& plant,
                                       const Recording& recording) {
  const RolloutResult& episodes = recording.episodes;
  std::vector<double> scale(plant.n());
  for (int e = 0; e < episodes.episodes(); ++e) {
    for (int i = 0; i < plant.n() && RanFullTime(episodes.endings[e]); ++i) {
      for (const double value : Trace(plant, recording, e, i)) {
        scale[i] = std::max(scale[i], std::abs(value));
      }
    }
  }
  std::vector<int> steps(episodes.episodes());
  for (int e = 0; e < episodes.episodes(); ++e) {
    steps[e] = SettlingSteps(plant, recording, e, scale);
  }
  std::ranges::sort(steps);
  const int median = steps.at((steps.size() - 1) / 2);
  return median == kNever ? std::nullopt : std::optional(median);
}

}  // namespace

Response MeasureResponse(const Description& plant, const Recording& recording) {
  Response response{.settling_steps = MedianSettlingSteps(plant, recording),
                    .peak_action = plant.trim};
  const RolloutResult& episodes = recording.episodes;
  const size_t p = plant.actions.size();
  RunningMean saturated;
  for (size_t e = 0; e < episodes.steps.size(); ++e) {
    for (int t = 0; t < episodes.steps[e]; ++t) {
      bool at_limit = false;
      for (size_t j = 0; j < p; ++j) {
        const double action =
            episodes.actions[(e * recording.horizon + t) * p + j];
        at_limit = at_limit || action <= plant.action_limit.min[j] ||
                   action >= plant.action_limit.max[j];
        double& peak = response.peak_action[j];
        if (std::abs(action - plant.trim[j]) > std::abs(peak - plant.trim[j])) {
          peak = action;
        }
      }
      saturated.Add(at_limit ? 1 : 0);
    }
  }
  response.saturated_share = saturated.estimate().mean;
  return response;
}

std::vector<double> Trace(const Description& plant, const Recording& recording,
                          int episode, int signal) {
  const bool is_state = signal < plant.n();
  const RolloutResult& episodes = recording.episodes;
  const std::vector<double>& all =
      is_state ? episodes.states : episodes.actions;
  const std::vector<double>& rest = is_state ? plant.setpoint : plant.trim;
  const int index = is_state ? signal : signal - plant.n();
  const size_t extra = is_state ? 1 : 0;  // The state after the last action.
  const size_t first = episode * (recording.horizon + extra);
  std::vector<double> values(episodes.steps[episode] + extra);
  for (size_t t = 0; t < values.size(); ++t) {
    values[t] = all[(first + t) * rest.size() + index] - rest[index];
  }
  return values;
}

}  // namespace nlq
