#include "client/learn/precedent.h"

#include <algorithm>

#include "client/identify/thresholds.h"
#include "client/learn/comparison.h"

namespace nlq {

absl::Status Replay(EpisodeRunner& runner, int horizon, Precedent& precedent,
                    Dataset& data) {
  constexpr double kRounding = 1e-6;  // Across instruction sets.
  constexpr int kSpareEpisodes = 4;
  const int steps =
      horizon > 0 ? std::min(horizon, precedent.steps()) : precedent.steps();
  if (runner.Affordable(steps) < kSpareEpisodes) return absl::OkStatus();
  Experiment again{.horizon = steps};
  NLQ_ASSIGN_OR_RETURN(again.episodes,
                       RunPolicy(runner, precedent.policy, {&precedent.seed, 1},
                                 steps, /*record=*/true));
  const Matrix before = precedent.outputs.topRows(steps + 1);
  const Matrix now = again.Outputs(0);
  precedent.outputs = before;
  precedent.replays =
      now.rows() == before.rows() &&
      (ColumnRms(now - before).array() <=
       kRounding * ColumnRms(Errors(runner.description(), before)).array())
          .all();
  if (precedent.replays) AddSteps(again, data);
  return absl::OkStatus();
}

bool DynamicsHaveChanged(const Description& plant,
                         const FittedDynamics& dynamics, const Dataset& known,
                         const Dataset& fresh) {
  const auto misfit = [&](const Dataset& data) {
    return Misfit(data, Residuals(plant, dynamics, data));
  };
  return misfit(fresh) >
         kIdentify.significant * misfit(known) + kIdentify.least_error;
}

}  // namespace nlq
