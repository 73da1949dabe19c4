#include "client/learn/budget.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cmath>

#include "client/explore/explore.h"
#include "client/explore/takeover.h"
#include "client/learn/methods.h"
#include "client/learn/thresholds.h"

namespace nlq {
namespace {

// The cost and the starts must still be learned on the plant, and the policy
// tried there.
constexpr double kMostFromData = 0.6;
constexpr double kMostSteps = 1e15;  // Leaves room for sums and products.

std::string PlantTime(const Description& plant, int64_t steps) {
  if (plant.dt == 0) return "an unknown plant time, since there is no dt";
  const absl::Duration time =
      absl::Seconds(static_cast<double>(steps) * plant.dt) +
      absl::Microseconds(1);
  return absl::FormatDuration(absl::Trunc(time, time < absl::Minutes(1)
                                                    ? absl::Milliseconds(1)
                                                    : absl::Seconds(1))) +
         " of plant time";
}

}  // namespace

absl::StatusOr<double> ParsePlantTime(const std::string& text) {
  absl::Duration time;
  if (!absl::ParseDuration(absl::StrReplaceAll(text, {{"min", "m"}, {" ", ""}}),
                           &time) ||
      time <= absl::ZeroDuration() || time == absl::InfiniteDuration()) {
    return BadInput(
        "--max-time: expected a time with its unit, such as 90s, 45min or 2h, "
        "got '",
        text, "'");
  }
  return absl::ToDoubleSeconds(time);
}

std::optional<int64_t> StepBudget(const LearnOptions& options,
                                  const Description& plant) {
  if (!options.max_time) return options.max_steps;
  // Rounding must not cost the last step of a whole number of them.
  const auto steps = static_cast<int64_t>(
      std::min(*options.max_time / plant.dt * (1 + 1e-12), kMostSteps));
  return std::min(steps, options.max_steps.value_or(steps));
}

Allowance AllowanceOf(const LearnOptions& options, const Description& plant,
                      int64_t known_rows) {
  double steps =
      (plant.replayable ? kLearn.simulator_steps : kLearn.rig_steps) *
      std::clamp(LearnOptions().tolerance / options.tolerance, 0.2, 1e6);
  // A large plant has more to be learned.
  steps = std::max(steps, 200.0 * (plant.n() + plant.p()));
  const double length = kLearn.rig_steps / kLearn.rig_episodes;
  // Data say nothing of the starts, so they save no episodes.
  double episodes = steps / length;
  steps -= std::min(static_cast<double>(known_rows), kMostFromData * steps);
  if (plant.replayable) return {std::llround(steps), std::llround(episodes)};
  if (const std::optional<int64_t> given = StepBudget(options, plant)) {
    steps = static_cast<double>(*given);
    episodes = std::max(episodes, steps / length);
  } else if (options.max_episodes > episodes) {
    steps = static_cast<double>(*options.max_episodes) * length;
  }
  return {std::llround(std::min(steps, kMostSteps)),
          options.max_episodes.value_or(static_cast<int64_t>(episodes))};
}

std::string DescribeBudget(const LearnOptions& options,
                           const Description& plant, int64_t known_rows) {
  const bool planned = options.method == AllMethods()[0].name;
  const Allowance plan = AllowanceOf(options, plant, known_rows);
  const std::optional<int64_t> given = StepBudget(options, plant);
  std::string episodes = "any number of episodes";
  if (options.max_episodes) {
    episodes = absl::StrCat("at most ", *options.max_episodes, " episodes");
  } else if (planned && !plant.replayable) {
    episodes = absl::StrCat("up to about ", plan.episodes, " episodes");
  }
  const bool explores = options.method == kExploreMethod;
  if (!given && !planned && !explores) {
    return "budget: the steps and plant time that the iterations take, in " +
           episodes;
  }
  const int64_t far = ExploreBudget(options, plant);
  const int64_t steps = given.value_or(explores ? far : plan.steps);
  return absl::StrCat(
      "budget: ", given ? "at most " : "up to about ", steps, " steps (",
      PlantTime(plant, steps), "), in ", episodes,
      !given && planned && far > steps && MayExplore(options, plant)
          ? absl::StrCat("; ", far,
                         " steps if the task lies far from the setpoint")
          : "");
}

}  // namespace nlq
