#include "client/learn/horizon.h"

#include <algorithm>

#include "client/learn/thresholds.h"
#include "client/synthesise/lqg.h"

namespace nlq {

int GivenHorizon(const LearnOptions& options, const Description& plant) {
  return options.horizon.value_or(plant.horizon);
}

int ChooseHorizon(int given, const LinearFit& fit) {
  if (given > 0 && given <= kLearn.long_horizon) return given;
  const absl::StatusOr<LqrSolution> regulator = Regulate(fit);
  const int settling = SettlingSteps(regulator.ok() ? regulator->radius : 1);
  return given > 0
             ? std::min(given, std::max(kLearn.long_horizon, 3 * settling))
             : std::min(settling, kLearn.endless_horizon);
}

std::optional<std::string> HorizonNote(int given, int chosen) {
  if (given == chosen) return std::nullopt;
  if (given > 0) {
    return absl::StrCat(
        "the loop settles long before the horizon, so episodes were cut to ",
        chosen, " steps");
  }
  return absl::StrCat(
      "the plant publishes no horizon, so the policy is designed for all time, "
      "and costs are those of the first ",
      chosen, " steps");
}

}  // namespace nlq
