#include "client/guided/planning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "client/on_basis.h"

namespace nlq {
namespace {

constexpr Index kEpisodes = 512;  // To choose between candidates.
constexpr int kMaxRestarts = 3;
// After a step that gains this much, the coordinates no longer fit.
constexpr double kFarStep = 0.3;
constexpr std::array kStartScales = {0.3, 0.5, 0.7, 0.85, 1.0};
constexpr double kRough = 0.03;  // The tolerance on the way there.
constexpr int kHopeless = 100;   // Runaways, among about a thousand episodes.
constexpr double kFirstTerminalShare = 1.0 / 16;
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
                             const PlanningTask& task, double terminal_share) {
  Objective objective{task.horizon, task.seed, terminal_share};
  ModelOptimum direct = DescendFrom(model, start, objective, task.tolerance);
  if (direct.descent && direct.descent->runaways == 0) return direct;
  Policy policy = start;
  if (model.regulator) {
    policy = OnBasis({{}, ToRows(model.regulator->gain)}, start.basis,
                     model.plant.n());
  }
  for (const double scale : kStartScales) {
    objective.start_scale = scale;
    const ModelOptimum step = DescendFrom(model, policy, objective, kRough);
    if (!step.descent || step.descent->runaways > kHopeless) return direct;
    policy = step.policy;
  }
  const double before = MeanLoss(model, direct.policy, task);
  const double after = MeanLoss(model, policy, task);
  if (!(after < before)) return direct;
  ModelOptimum grown = DescendFrom(model, policy, objective, task.tolerance);
  grown.gain += direct.gain + 1 - after / before;
  return grown;
}

}  // namespace

Policy Cheapest(const Model& model, const std::vector<Policy>& candidates,
                const PlanningTask& task) {
  std::vector<std::pair<bool, double>> ranks;
  for (const Policy& policy : candidates) {
    ranks.emplace_back(!(LoopRadius(model, policy) < 1),
                       MeanLoss(model, policy, task));
  }
  return candidates[std::ranges::min_element(ranks) - ranks.begin()];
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
  ModelOptimum optimum = DescendWithCare(model, start, task, 0);
  optimum.settles = LoopRadius(model, optimum.policy) < 1;
  for (double share = kFirstTerminalShare;
       !optimum.settles && optimum.descent && model.regulator && share <= 1;
       share *= 2) {
    optimum = DescendWithCare(model, start, task, share);
    optimum.settles =
        1 - LoopRadius(model, optimum.policy) >
        (share < 1 ? kLeastDecay * (1 - model.regulator->radius) : 0);
  }
  if (!optimum.settles) {
    optimum.policy = start;
    optimum.terminal_share = 0;
    optimum.settles = LoopRadius(model, start) < 1;
  }
  if (start != candidates[0] && optimum.descent) {
    optimum.gain +=
        1 - MeanLoss(model, start, task) / MeanLoss(model, candidates[0], task);
  }
  return optimum;
}

}  // namespace nlq
