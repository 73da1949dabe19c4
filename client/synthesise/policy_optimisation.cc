#include "client/synthesise/policy_optimisation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "client/on_basis.h"
#include "client/synthesise/stability.h"

namespace nlq {
namespace {

constexpr Index kEpisodes = 512;  // To choose between candidates.
constexpr int kMaxRestarts = 3;
// After a step that gains this much, the coordinates no longer fit.
constexpr double kFarStep = 0.3;
constexpr std::array kStartScales = {0.3, 0.5, 0.7, 0.85, 1.0};
constexpr double kRough = 0.03;  // The tolerance on the way there.
constexpr int kFewRunaways = 8;  // For which a fresh start may be enough.
constexpr int kHopeless = 100;   // Runaways, among about a thousand episodes.
constexpr double kUnsettledFactor = 10;  // On the loss of a candidate.
constexpr std::array kTerminalShares = {0.0625, 0.125, 0.25, 0.5, 1.0};
// A loop that had to be made to settle does so at least this share as fast as
// the LQR solution.
constexpr double kLeastDecay = 0.25;

double MeanLoss(const Model& model, const Policy& policy,
                const PlanningTask& task) {
  const Landscape landscape(model, policy, {task.horizon, task.seed});
  if (landscape.dimension() == 0)
    return std::numeric_limits<double>::infinity();
  const Evaluation at = landscape.Evaluate(Vector::Zero(landscape.dimension()),
                                           landscape.Sample(kEpisodes));
  return at.value * landscape.unit();
}

void SizeExcitation(const Landscape& landscape, ModelOptimum& optimum) {
  optimum.busy_steps = landscape.busy_steps();
  const double allowance =
      landscape.unit() / landscape.busy_steps() / landscape.model().plant.p();
  optimum.amplitude =
      (allowance / landscape.curvature().diagonal().array()).sqrt();
}

ModelOptimum DescendFrom(const Model& model, Policy policy,
                         const Objective& objective, double tolerance) {
  ModelOptimum optimum{.policy = std::move(policy),
                       .terminal_share = objective.terminal_share};
  for (int restart = 0; restart < kMaxRestarts; ++restart) {
    const Landscape landscape(model, optimum.policy, objective);
    if (landscape.dimension() == 0) break;
    const Vector zero = Vector::Zero(landscape.dimension());
    const Descent descent = Descend(
        landscape, {.from = zero, .tilt = zero, .tolerance = tolerance});
    optimum.descent = descent;
    optimum.policy = landscape.At(descent.theta);
    optimum.gain += descent.gain;
    SizeExcitation(landscape, optimum);
    if (descent.gain < kFarStep || descent.runaways > 0) break;
  }
  return optimum;
}

// A runaway's gradient doesn't show the way back. So if there are any, the
// policy is also grown from easy starts to the real ones.
ModelOptimum DescendWithCare(const Model& model, const Policy& start,
                             const PlanningTask& task) {
  Objective objective{task.horizon, task.seed};
  ModelOptimum direct = DescendFrom(model, start, objective, task.tolerance);
  if (direct.descent && direct.descent->runaways == 0) return direct;
  Policy policy = LqrPolicy(model, start.basis).value_or(start);
  const bool many = !direct.descent || direct.descent->runaways > kFewRunaways;
  for (const double scale : kStartScales) {
    if (!many) break;
    objective.start_scale = scale;
    const ModelOptimum step = DescendFrom(model, policy, objective, kRough);
    if (!step.descent || step.descent->runaways > kHopeless) return direct;
    policy = step.policy;
  }
  ModelOptimum grown = DescendFrom(model, policy, objective, task.tolerance);
  if (!grown.descent) return direct;
  if (!direct.descent) return grown;
  const double ratio = grown.descent->cost.mean / direct.descent->cost.mean;
  grown.gain = direct.gain + 1 - ratio;
  return ratio < 1 ? grown : direct;
}

// Over a short horizon, the cheapest policy may let a slow instability go. The
// last state is then charged ever more, until the policy settles.
ModelOptimum DescendUntilSettled(const Model& model, const Policy& start,
                                 const PlanningTask& task) {
  const Objective objective{task.horizon, task.seed};
  ModelOptimum cheapest = DescendWithCare(model, start, task);
  if (!cheapest.descent || !model.regulator ||
      Settles(model, cheapest.policy, objective)) {
    return cheapest;
  }
  const auto charged = [&](double share, double tolerance) {
    return DescendFrom(model, start, {task.horizon, task.seed, share},
                       tolerance);
  };
  // On some plants nothing settles, which a rough search shows much sooner.
  if (!Settles(model, charged(1, kRough).policy, objective)) return cheapest;
  for (const double share : kTerminalShares) {
    ModelOptimum optimum = charged(share, task.tolerance);
    const double decay =
        share < 1 ? kLeastDecay * (1 - model.regulator->radius) : 0;
    if (Settles(model, optimum.policy, objective, decay)) return optimum;
  }
  return cheapest;
}

}  // namespace

std::optional<Policy> LqrPolicy(const Model& model,
                                const std::vector<std::string>& basis) {
  if (!model.regulator) return std::nullopt;
  return OnBasis({{}, ToRows(model.regulator->gain)}, basis, model.plant.n());
}

Policy Cheapest(const Model& model, const std::vector<Policy>& candidates,
                const PlanningTask& task) {
  if (candidates.size() == 1) return candidates[0];
  std::vector<double> losses;
  for (const Policy& policy : candidates) {
    const bool settles = Settles(model, policy, {task.horizon, task.seed});
    losses.push_back(MeanLoss(model, policy, task) *
                     (settles ? 1 : kUnsettledFactor));
  }
  return candidates[std::ranges::min_element(losses) - losses.begin()];
}

ModelOptimum Unmoved(const Model& model, Policy policy,
                     const PlanningTask& task) {
  const Landscape landscape(model, policy, {task.horizon, task.seed});
  ModelOptimum optimum{.policy = std::move(policy)};
  if (landscape.dimension() == 0) return optimum;
  const Vector zero = Vector::Zero(landscape.dimension());
  optimum.descent = {
      .theta = zero,
      .cost = landscape.Evaluate(zero, landscape.Sample(kEpisodes)).cost};
  SizeExcitation(landscape, optimum);
  return optimum;
}

ModelOptimum Optimise(const Model& model, const std::vector<Policy>& candidates,
                      const PlanningTask& task) {
  const Policy start = Cheapest(model, candidates, task);
  ModelOptimum optimum = DescendUntilSettled(model, start, task);
  if (optimum.descent && start != candidates[0]) {
    optimum.gain += std::abs(1 - MeanLoss(model, start, task) /
                                     MeanLoss(model, candidates[0], task));
  }
  return optimum;
}

}  // namespace nlq
