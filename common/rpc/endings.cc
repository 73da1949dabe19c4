#include "common/rpc/endings.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "common/limits.h"

namespace nlq {
namespace {

constexpr double kLargest = 1e150;  // Its square is still finite.

bool IsTame(std::span<const double> values, size_t first, size_t count,
            double most) {
  return std::ranges::all_of(
      values.subspan(first, count),
      [most](double value) { return std::abs(value) <= most; });
}

// The index in `step_costs` of a recorded episode's first step with such a
// value.
std::optional<size_t> FirstWildStep(const Description& plant, int horizon,
                                    const RolloutResult& result,
                                    size_t episode) {
  const size_t n = plant.n();
  const size_t p = plant.p();
  for (int t = 0; t < result.steps[episode]; ++t) {
    const size_t step = episode * horizon + t;
    if (!IsTame(result.states, (step + episode) * n, 2 * n, kDivergedState) ||
        !IsTame(result.actions, step * p, p, kLargest) ||
        !IsTame(result.step_costs, step, 1, kLargest)) {
      return step;
    }
  }
  return std::nullopt;
}

}  // namespace

void CorrectEndings(const Description& plant, int horizon,
                    RolloutResult& result) {
  for (size_t e = 0; e < result.costs.size(); ++e) {
    Ending& ending = result.endings[e];
    if (ending >= Ending::kDiverged) continue;
    if (ending == Ending::kHorizon && result.steps[e] < horizon) {
      ending = Ending::kTruncated;
    }
    if (!(std::abs(result.costs[e]) <= kLargest)) ending = Ending::kDiverged;
    if (result.states.empty()) continue;
    if (const auto step = FirstWildStep(plant, horizon, result, e)) {
      ending = Ending::kDiverged;
      result.step_costs[*step] = NAN;  // A fit stops reading here.
    }
  }
}

}  // namespace nlq
