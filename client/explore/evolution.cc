#include "client/explore/evolution.h"

#include <algorithm>
#include <cmath>

#include "client/explore/experiments.h"
#include "client/explore/thresholds.h"
#include "client/neural/kernel_policy.h"
#include "client/neural/random_search.h"
#include "client/neural/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

// The mean cost of a step once the start has died away. It is the slope of the
// running sum, on which a cycle's phase has little effect.
double SteadyCost(const Vector& costs) {
  const Index count = costs.size() - costs.size() / 3;
  const Eigen::ArrayXd place =
      Eigen::ArrayXd::LinSpaced(count, 1, static_cast<double>(count));
  const Eigen::ArrayXd weight =
      place * (static_cast<double>(count) + 1 - place);
  return (weight * costs.tail(count).array()).sum() / weight.sum();
}

int TrialLength(const Arena& arena, double share) {
  return std::min(arena.horizon,
                  std::max(kExplore.shortest_trial,
                           static_cast<int>(share * arena.horizon)));
}

absl::StatusOr<double> Project(const Arena& arena, const Network& policy,
                               double share, uint64_t seed) {
  const Description& plant = arena.runner->description();
  NLQ_ASSIGN_OR_RETURN(
      Experiment experiment,
      RunForSteps(*arena.runner,
                  {.policy = ToPolicy(plant, arena.model->coordinates, policy,
                                      arena.charges_excess),
                   .amplitude = Vector::Zero(plant.p()),
                   .length = TrialLength(arena, share)},
                  0, seed));
  AddSteps(experiment, *arena.data);
  const Endings& endings = arena.model->endings;
  const bool went_on = RanFullTime(experiment.episodes.endings[0]);
  const TrackRecord record = TrackRecord::Of(plant, endings, experiment);
  const double later = went_on ? SteadyCost(experiment.Costs(0))
                               : record.lost * endings.Forfeit();
  return record.costs[0] + later * (arena.horizon - record.length);
}

Weights NextWeights(const Evolution& evolution, uint64_t seed) {
  const Network& form = evolution.form;
  Weights weights = Normals(form.weights.size(), 1, seed).cast<float>();
  // With no bias, a policy treats both sides of the start alike.
  form.LayerOf(weights, 0).bottomRows(1).setZero();
  const double progress = (static_cast<double>(evolution.spent) /
                               static_cast<double>(evolution.steps) -
                           kExplore.random_share) /
                          (1 - kExplore.random_share);
  if (progress < 0 || evolution.elite.empty()) return weights;
  const auto parents =
      std::clamp<Index>(std::lround(kExplore.elite * (1 - progress)), 1,
                        std::ssize(evolution.elite));
  const double mutation =
      kExplore.first_mutation *
      std::pow(kExplore.last_mutation / kExplore.first_mutation, progress);
  return evolution.elite[DrawIndices(0, parents, 1, seed)[0]].weights +
         static_cast<float>(mutation) * weights;
}

Weights MostPromising(const Arena& arena, const Evolution& evolution,
                      uint64_t seed) {
  Samples weights(kSamples, evolution.form.weights.size());
  for (int e = 0; e < kSamples; ++e)
    weights.row(e) = NextWeights(evolution, DeriveSeed(seed, e));
  const PerSample costs =
      ForeseeEach(*arena.model, evolution.form, weights,
                  std::min(TrialLength(arena, kExplore.long_trial),
                           kNeural.longest_simulation),
                  seed);
  Index best = 0;
  costs.minCoeff(&best);
  return weights.row(best);
}

}  // namespace

Evolution Evolution::Begin(const NeuralModel& model, int64_t steps) {
  const Eigen::RowVectorXd centre = model.starts.colwise().mean();
  // Poor policies soon come to rest, so a range says more than a mean square.
  const PerColumn size = (model.visited.rowwise() - centre)
                             .cwiseAbs()
                             .colwise()
                             .maxCoeff()
                             .cast<float>() /
                         2;
  // Standard normal weights then put an action at a limit half of the time.
  const float gain = std::sqrt(2 / static_cast<float>(size.size()));
  return {.form = Network::Random(
              {centre.cast<float>(),
               (model.state_scaling.size > 0).select(size, 0)},
              {},
              {(model.action_min + model.action_max) / 2,
               gain * (model.action_max - model.action_min) / 2},
              Activation::kTanh, /*seed=*/0),
          .steps = steps};
}

Network Evolution::Best() const {
  Network best = form;
  best.weights = elite.front().weights;
  return best;
}

absl::StatusOr<double> ProjectedCost(const Arena& arena, const Network& policy,
                                     uint64_t seed) {
  return Project(arena, policy, kExplore.long_trial, seed);
}

absl::Status Evolve(const Arena& arena, int64_t steps, uint64_t seed,
                    Evolution& evolution) {
  const EpisodeRunner& runner = *arena.runner;
  std::vector<Evolution::Member>& elite = evolution.elite;
  const int64_t until = std::min(evolution.steps, evolution.spent + steps);
  for (int trial = 0; evolution.spent < until; ++trial) {
    const int64_t before = runner.steps();
    Network policy = evolution.form;
    policy.weights = MostPromising(arena, evolution, DeriveSeed(seed, trial));
    NLQ_ASSIGN_OR_RETURN(const double rough,
                         Project(arena, policy, kExplore.short_trial,
                                 DeriveSeed(seed, trial, 1)));
    const double margin =
        elite.empty() ? 0
                      : kExplore.promising *
                            std::abs(arena.unskilled_cost - elite[0].cost);
    if (std::ssize(elite) < kExplore.elite || rough < elite[0].cost + margin) {
      NLQ_ASSIGN_OR_RETURN(
          double cost,
          ProjectedCost(arena, policy, DeriveSeed(seed, trial, 2)));
      // A new best may owe its place to a lucky start.
      if (!elite.empty() && cost < elite[0].cost &&
          std::abs(cost - rough) > margin) {
        NLQ_ASSIGN_OR_RETURN(
            const double again,
            ProjectedCost(arena, policy, DeriveSeed(seed, trial, 3)));
        cost = std::max(cost, again);
      }
      elite.insert(
          std::ranges::upper_bound(elite, cost, {}, &Evolution::Member::cost),
          {policy.weights, cost});
      elite.resize(std::min<size_t>(elite.size(), kExplore.elite));
    }
    evolution.spent += runner.steps() - before;
  }
  return absl::OkStatus();
}

}  // namespace nlq
