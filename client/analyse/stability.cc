#include "client/analyse/stability.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/simulator.h"
#include "client/analyse/thresholds.h"
#include "client/math/statistics.h"

namespace nlq {

double Stability::LostBound(int side) const {
  const double z = kAnalyse.confidence;
  const double spread = std::sqrt(lost * (1 - LostShare()) + z * z / 4);
  return (lost + z * z / 2 + side * z * spread) / (episodes + z * z);
}

Stability::Answer Stability::Judge() const {
  if (!bounded || LostBound(-1) > kAnalyse.most_lost) return kFails;
  return LostBound(1) <= kAnalyse.most_lost ? kHolds : kUndecided;
}

bool Stability::LikelyHolds() const {
  return bounded && lost <= kAnalyse.most_lost * episodes;
}

bool Stability::Unsettled() const {
  return usual_cost > 0 && !(long_cost <= kAnalyse.settled * usual_cost);
}

int EpisodesToHold() {
  return static_cast<int>(
      std::ceil(std::pow(kAnalyse.confidence, 2) / kAnalyse.most_lost));
}

int LongHorizon(int horizon) {
  // A horizon that is long by itself shows what a longer one would.
  const int most = kAnalyse.long_horizons * kAnalyse.long_steps;
  return std::max(horizon, std::clamp(kAnalyse.long_horizons * horizon,
                                      kAnalyse.long_steps, most));
}

bool StaysBounded(const std::vector<Matrix>& paths, int lost, int outputs) {
  if (lost > kAnalyse.most_lost_later *
                 static_cast<double>(lost + std::ssize(paths))) {
    return false;
  }
  for (Index j = 0; !paths.empty() && j < paths[0].cols(); ++j) {
    RunningMean growth;  // Of logarithms.
    std::vector<double> outlooks;
    for (const Matrix& path : paths) {
      const Index eighth = path.rows() / 8;
      if (eighth == 0) continue;
      Eigen::ArrayXd sizes = path.col(j);
      // A cost may have a constant in it.
      sizes = j < outputs ? sizes.square().eval()
                          : (sizes - std::min(0.0, sizes.minCoeff())).eval();
      sizes += 1e-300;
      const double late = sizes.tail(2 * eighth).mean();
      const double factor = late / sizes.segment(eighth, 2 * eighth).mean();
      growth.Add(std::log(factor));
      // Rounding grows and shrinks too, but never gets anywhere.
      outlooks.push_back(late * std::pow(factor, 4) /
                         sizes.head(eighth).mean());
    }
    if (outlooks.empty() || !(Median(outlooks) > 1)) continue;
    const auto [mean, error] = growth.estimate();
    const double allowed =
        j < outputs ? kAnalyse.output_growth : kAnalyse.cost_growth;
    if (mean - (growth.count() > 1 ? kAnalyse.confidence * error : 0) >
        std::log(allowed))
      return false;
  }
  return true;
}

bool StaysBounded(const Description& plant, const Experiment& experiment,
                  int horizon) {
  std::vector<Matrix> paths;
  int lost = 0;
  for (int e = 0; e < experiment.episodes.episodes(); ++e) {
    if (!RanFullTime(experiment.episodes.endings[e])) {
      lost += experiment.episodes.steps[e] > horizon ? 1 : 0;
      continue;
    }
    const Vector costs = experiment.Costs(e);
    paths.push_back(Beside(
        Errors(plant, experiment.Outputs(e).topRows(costs.size())), costs));
  }
  return StaysBounded(paths, lost, plant.n());
}

Stability StabilityOnModel(const Model& model, const Policy& policy,
                           int horizon, Index episodes, uint64_t seed,
                           bool lenient) {
  constexpr int kLongTiles = 4;
  constexpr int kSamples = 256;
  const int n = model.plant.n();
  const Performance usual =
      ModelSimulator(model, horizon)
          .Perform(policy, Scenarios::Of(model, episodes, seed));
  const int steps = LongHorizon(horizon);
  std::vector<Matrix> paths(std::min<Index>(episodes, kLongTiles * kLanes));
  const auto collect = [&](const SimulatedTile& tile) {
    for (Index e = 0; e < tile.costs.size(); ++e) {
      if (tile.lost[e]) continue;
      Matrix& path = paths[tile.first + e];
      path.resize(tile.step_costs.cols(), n + 1);
      for (Index t = 0; t < path.rows(); ++t) {
        path.row(t) << tile.operands[t].row(e).head(n), tile.step_costs(e, t);
      }
    }
  };
  Model leaky = model;
  const double leak = 2 / std::sqrt(static_cast<double>(model.rows) * horizon);
  if (lenient && model.equations.hidden) {
    leaky.observer.update =
        ToRows((1 - leak) * ToVector(model.observer.update));
  }
  // An odd stride doesn't miss a loop that alternates.
  ModelSimulator(leaky, steps)
      .Run(policy, Scenarios::Of(model, std::ssize(paths), seed),
           {.want = ModelSimulator::kPaths, .stride = steps / kSamples | 1},
           collect);
  const auto lost_anyway = usual.lost.head(std::ssize(paths)).count();
  const auto lost =
      std::erase_if(paths, [](const Matrix& path) { return path.size() == 0; });
  const bool bounded =
      StaysBounded(paths, static_cast<int>(lost - lost_anyway), n);
  // The leak is a change of the model, which a loop with slim margins can't
  // bear.
  if (!bounded && lenient && model.equations.hidden)
    return StabilityOnModel(model, policy, horizon, episodes, seed, false);
  RunningMean long_cost;
  for (const Matrix& path : paths) long_cost.Add(path.col(n).mean());
  return {static_cast<int>(episodes), static_cast<int>(usual.lost.count()),
          bounded, usual.MeanCost() / horizon,
          bounded && !paths.empty() ? long_cost.estimate().mean : INFINITY};
}

}  // namespace nlq
