#include "client/learn/guided_plan.h"

#include <algorithm>
#include <cmath>

#include "client/learn/assessment.h"
#include "client/learn/budget.h"
#include "client/learn/thresholds.h"

namespace nlq {

int64_t GuidedPlan::Planned() const {
  return AllowanceOf(options, model.plant, state.known.rows()).steps -
         AssessmentSteps();
}

int64_t GuidedPlan::AssessmentSteps() const {
  return int64_t{AssessedEpisodes(model)} * (horizon + 1) +
         StepsToLookFar(model, horizon);
}

int64_t GuidedPlan::Spendable() const {
  int64_t steps = runner.steps_left() -
                  std::min(StepBudget(options, model.plant).value_or(0) / 4,
                           AssessmentSteps());
  if (options.max_episodes) {
    const double episodes =
        runner.episodes_left() -
        std::min<int64_t>(*options.max_episodes / 4, AssessedEpisodes(model));
    steps = std::llround(
        std::min<double>(steps, episodes * (state.excitation.length + 1)));
  }
  return std::max<int64_t>(0, steps);
}

int64_t GuidedPlan::RoundSteps() const {
  const Description& plant = model.plant;
  const Dataset& data = state.data;
  const Allowance allowed = AllowanceOf(options, plant, state.known.rows());
  const int64_t episodes_left =
      allowed.episodes - runner.episodes() - AssessedEpisodes(model);
  if (2 * (data.outputs.size() + data.actions.size()) + data.starts.size() >
          kLearn.most_numbers ||
      (!plant.replayable && episodes_left <= 2)) {
    return 0;
  }
  // Where pairs cancel the noise, what half of the steps leave open is the
  // model's form, and the rest are better spent on the plant's gradient.
  const int64_t check = 2 * kLearn.fewest_pairs * (horizon + 1);
  const int64_t most = Planned() - (model.NoiseIsNoObstacle() ? check : 0);
  const bool halves = plant.replayable && !model.equations.hidden;
  const int64_t used = runner.steps();
  const int64_t left = std::max(allowed.steps / 2, halves ? 0 : most) - used;
  if (left < std::max<int64_t>(used / 10, halves ? 0 : horizon + 1)) return 0;
  // Each round costs a fit, so rounds are fewer once steps are past counting
  // singly.
  const int64_t steps = std::max<int64_t>(
      150, used < 1000                                        ? used * 3 / 5
           : plant.replayable && !halves && state.IsTrusted() ? 2 * used
                                                              : used);
  const int64_t wanted = 2 * left < 3 * steps ? left : steps;
  const int length = state.excitation.length;
  return plant.replayable || length < horizon
             ? wanted
             : std::min(wanted, episodes_left * (length + 1));
}

}  // namespace nlq
