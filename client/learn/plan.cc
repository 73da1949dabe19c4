#include "client/learn/plan.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/arrival.h"
#include "client/identify/linear_fit.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr int kIterations = 200;
constexpr int kMostDirections = 4096;
// Gains whose effects differ more than this have no one radius that suits all.
constexpr double kWidestSpread = 100;

// The mean cost, less what the cheapest step shows to be a constant.
double CostScale(const Recording& pilot, const Tariff& tariff) {
  const RolloutResult& episodes = pilot.episodes;
  RunningMean scale;
  for (int e = 0; e < episodes.episodes(); ++e) {
    if (tariff.Lost(episodes, e) || episodes.steps[e] == 0) continue;
    const auto costs =
        std::span(episodes.step_costs)
            .subspan(static_cast<size_t>(e) * pilot.horizon, episodes.steps[e]);
    scale.Add(episodes.costs[e] - std::ranges::min(costs) * episodes.steps[e]);
  }
  return scale.estimate().mean > 0 ? scale.estimate().mean
                                   : tariff.ceiling / 10;
}

RunningMean Charges(const RolloutResult& episodes, const Tariff& tariff) {
  RunningMean charges;
  for (int e = 0; e < episodes.episodes(); ++e) {
    charges.Add(tariff.Charge(episodes, e));
  }
  return charges;
}

// The mean square of what an estimator weighs a direction by, as r tends to 0.
double Uncancelled(Estimator estimator, const Description& plant,
                   const RolloutResult& episodes, const Tariff& tariff) {
  const auto [mean, error] = Charges(episodes, tariff).estimate();
  const double variance = error * error * episodes.episodes();
  if (estimator == Estimator::kOnePoint) return mean * mean + variance;
  // One seed doesn't make two episodes alike if either may be lost.
  return plant.replayable && tariff.CountLost(episodes) == 0 ? 0 : variance / 2;
}

// What a perturbation should add to the cost, as a share of it. A larger one
// stands out from the noise, but biases the gradient.
double ProbeShare(double loudness, const DescentPlan& plan) {
  constexpr double kLargest = 0.3;
  if (plan.start_lost_share > 0) return kLargest;  // To reach past the cliff.
  if (loudness == 0) return 0.002;
  return std::clamp(loudness / std::pow(plan.cost_scale, 2) / 1500, 0.05,
                    kLargest);
}

// Shrinks the radius until its perturbations lose no episodes and add no more
// than about `aim`. Returns what they add.
absl::StatusOr<double> ShrinkRadius(EpisodeRunner& runner,
                                    const Recording& pilot, uint64_t pilot_seed,
                                    double aim, DescentPlan& plan) {
  GradientRequest request{.estimator = Estimator::kTwoPoint,
                          .directions = pilot.episodes.episodes(),
                          .seed = pilot_seed,
                          .tariff = plan.tariff,
                          .coordinates = plan.coordinates};
  const double base = Charges(pilot.episodes, plan.tariff).estimate().mean;
  for (int round = 0; round < 8; ++round) {
    request.radius = plan.radius;
    NLQ_ASSIGN_OR_RETURN(const GradientEstimate probe,
                         EstimateGradient(runner, pilot.policy, request));
    const double added = probe.mean_charge - base;
    // A start that loses episodes is on a cliff, which no radius avoids.
    if (plan.start_lost_share > 0) break;
    if (probe.lost_share == 0 && added <= 2 * aim) return added;
    plan.radius /= 2;
  }
  return 0.0;
}

}  // namespace

absl::StatusOr<Recording> RunPilot(EpisodeRunner& runner, const Policy& start,
                                   int horizon, uint64_t seed) {
  const Description& plant = runner.description();
  const int features = static_cast<int>(start.gains.size()) / plant.p();
  const int count = static_cast<int>(std::clamp<int64_t>(
      runner.Affordable(horizon) / 30, 2,
      RecordableEpisodes(plant, horizon, std::clamp(2 * features, 32, 1024))));
  Recording pilot{start, horizon, EpisodeSeeds(seed, 0, count)};
  NLQ_ASSIGN_OR_RETURN(pilot.episodes,
                       RunPolicy(runner, start, pilot.seeds, horizon, true));
  if (std::ranges::min(pilot.episodes.endings) == Ending::kFailed) {
    return Failure("every episode failed: ", pilot.episodes.failure);
  }
  NLQ_RETURN_IF_ERROR(ExpectFiniteBasis(plant, OutputTerms(plant, start),
                                        StartsOf({pilot.episodes, horizon})));
  return pilot;
}

absl::StatusOr<DescentPlan> MakePlan(EpisodeRunner& runner, Estimator estimator,
                                     const LearnOptions& options,
                                     const Recording& pilot,
                                     uint64_t pilot_seed,
                                     std::vector<double> action_curvature) {
  const Description& plant = runner.description();
  const bool one_point = estimator == Estimator::kOnePoint;
  DescentPlan plan{.iterations = options.iterations.value_or(kIterations),
                   .tariff = Tariff::From(pilot.episodes, pilot.horizon)};
  plan.start_lost_share =
      1.0 * plan.tariff.CountLost(pilot.episodes) / pilot.episodes.episodes();
  plan.tariff.has_goal = CountArrivals(pilot.episodes, pilot.horizon) > 0;
  plan.cost_scale = CostScale(pilot, plan.tariff);
  NLQ_ASSIGN_OR_RETURN(
      plan.curvature,
      Curvature::Measure(plant, pilot, std::move(action_curvature),
                         plan.cost_scale));
  const bool whitened = !options.radius && !options.step_size &&
                        (!one_point || plan.curvature.Spread() > kWidestSpread);
  if (whitened) plan.coordinates = plan.curvature.Whitening();
  double mean = whitened ? 1 : plan.curvature.Mean();
  double largest = whitened ? 1 : plan.curvature.Largest();

  // `loudness` / r^2 is the variance of one direction's estimate, summed over
  // the gains, that does not fade near the optimum.
  const auto size = static_cast<double>(pilot.policy.gains.size());
  const double loudness =
      size * size * Uncancelled(estimator, plant, pilot.episodes, plan.tariff);
  const double aim = ProbeShare(loudness, plan) * plan.cost_scale;
  plan.radius = options.radius.value_or(std::sqrt(aim / mean));
  if (!options.radius) {
    NLQ_ASSIGN_OR_RETURN(const double added,
                         ShrinkRadius(runner, pilot, pilot_seed, aim, plan));
    const double steeper =
        std::max(1.0, added / (mean * plan.radius * plan.radius));
    mean *= steeper;
    largest *= steeper;
  }

  // That variance keeps the iterates eta noise / 4J above the optimum.
  const double noise = loudness / (plan.radius * plan.radius);
  const double allowed = 0.1 * plan.cost_scale;
  // The variance that does fade, as a multiple of the gradient's square.
  const double scatter = size * plan.curvature.unevenness;

  // Enough directions for a step size that converges in a fraction of the run,
  // and few enough to leave a budget some iterations.
  const double wanted = std::max(
      {0.02 / mean * noise / allowed, scatter / 10, one_point ? 300.0 : 16.0});
  const double affordable =
      static_cast<double>(runner.Affordable(pilot.horizon)) /
      EpisodesPerDirection(estimator) / std::min(plan.iterations + 1, 50);
  plan.directions = options.rollouts.value_or(static_cast<int>(
      std::clamp<double>(std::min(wanted, affordable), 1, kMostDirections)));
  plan.step_size = options.step_size.value_or(
      1 / std::max(10 * largest + 4 * mean * scatter / plan.directions,
                   noise / plan.directions / allowed));
  return plan;
}

}  // namespace nlq
