#include "client/explore/experiments.h"

#include <algorithm>
#include <cmath>

#include "client/explore/thresholds.h"
#include "common/lists.h"
#include "common/random.h"

namespace nlq {

TrackRecord TrackRecord::Of(const Description& plant, const Endings& endings,
                            Experiment& experiment) {
  RolloutResult& episodes = experiment.episodes;
  TrackRecord record{.length = experiment.horizon};
  for (int e = 0; e < episodes.episodes(); ++e) {
    const int steps = episodes.steps[e];
    if (episodes.endings[e] == Ending::kTerminated && steps > 0 &&
        endings.IsArrival(plant, experiment.Costs(e)[steps - 1],
                          experiment.Outputs(e).row(steps))) {
      episodes.endings[e] = Ending::kHorizon;
    }
    const bool lost = !RanFullTime(episodes.endings[e]);
    // What diverged has no cost to go by.
    const double cost = episodes.endings[e] > Ending::kTerminated
                            ? endings.Forfeit() * steps
                            : episodes.costs[e];
    record.costs.push_back(
        cost + (lost ? endings.Forfeit() * (experiment.horizon - steps) : 0));
    record.lost += lost ? 1 : 0;
  }
  return record;
}

Estimate TrackRecord::Cost(double spread) const {
  RunningMean mean;
  for (const double cost : costs) mean.Add(cost);
  Estimate estimate = mean.estimate();
  if (spread > 0) {
    estimate.standard_error =
        std::max(spread / std::sqrt(episodes()),
                 episodes() > 1 ? estimate.standard_error : 0);
  }
  return estimate;
}

void TrackRecord::Append(const TrackRecord& more) {
  if (more.length < length) return;
  if (more.length > length) *this = {.length = more.length};
  costs = Join(std::move(costs), more.costs);
  lost += more.lost;
}

bool BearsOut(const TrackRecord& record, const Outlook& outlook,
              double idle_cost) {
  const double lost = 1.0 * record.episodes() * outlook.lost / outlook.episodes;
  const Estimate cost = record.Cost();
  const double doubt = record.episodes() > 2
                           ? cost.standard_error
                           : outlook.spread / std::sqrt(record.episodes());
  const double scale = std::min(std::abs(idle_cost - outlook.cost),
                                std::max(std::abs(cost.mean), doubt));
  return std::abs(record.lost - lost) <= 3 * std::sqrt(lost) + 0.5 &&
         std::abs(cost.mean - outlook.cost) <=
             kExplore.forecast_error * scale + 3 * doubt;
}

absl::StatusOr<Experiment> RunForSteps(EpisodeRunner& runner,
                                       Excitation excitation, int64_t steps,
                                       uint64_t seed) {
  excitation.paired = false;
  excitation.length = static_cast<int>(
      std::clamp<int64_t>(runner.steps_left() - 1, 1, excitation.length));
  Experiment all{.horizon = excitation.length};
  const int64_t until = runner.steps() + steps;
  do {
    const int done = all.episodes.episodes();
    const auto count = static_cast<int>(std::max<int64_t>(
        1, std::min((until - runner.steps()) / (excitation.length + 1),
                    runner.Affordable(excitation.length))));
    NLQ_ASSIGN_OR_RETURN(
        const Experiment more,
        RunExcited(runner, excitation, EpisodeSeeds(seed, done, count),
                   DeriveSeed(seed, done, 1)));
    all.episodes.Append(more.episodes);
  } while (runner.steps() +
                   all.episodes.PlantSteps() / all.episodes.episodes() <=
               until &&
           runner.Affordable(excitation.length) > 0);
  return all;
}

absl::StatusOr<bool> ChargesExcess(EpisodeRunner& runner, uint64_t seed) {
  const Description& plant = runner.description();
  if (!plant.replayable) return true;
  const Vector high = ToVector(plant.action_limit.max);
  const Vector range = high - ToVector(plant.action_limit.min);
  const auto ask_for = [&](const Vector& action) {
    return ToRows(Beside(Matrix::Zero(plant.p(), plant.n()),
                         ToVector(plant.trim) - action));
  };
  const Policy policy{
      .basis = {"1"},
      .gains = Join(ask_for(high + 1e-9 * range), ask_for(high + range))};
  const std::vector<uint64_t> seeds = {seed, seed};
  NLQ_ASSIGN_OR_RETURN(const RolloutResult result,
                       runner.Run(RolloutRequest::Of(policy, {seeds, 1})));
  return result.costs[1] != result.costs[0];
}

Policy IdlePolicy(const Description& plant) {
  return {.gains = std::vector<double>(plant.states.size() * plant.p())};
}

}  // namespace nlq
