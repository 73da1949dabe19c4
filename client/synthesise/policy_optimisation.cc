#include "client/synthesise/policy_optimisation.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/thresholds.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

void SizeExcitation(const Landscape& landscape, Optimum& optimum) {
  optimum.busy_steps = landscape.busy_steps();
  optimum.step_cost = landscape.unit() / landscape.busy_steps();
  optimum.amplitude =
      (landscape.model().plant.p() * landscape.curvature().diagonal().array())
          .rsqrt();
}

// A runaway's gradient doesn't show the way back, so the policy is grown from
// easy episodes to the real ones. Null if even those defeat it.
std::optional<Policy> ByContinuation(const Design& design, Policy policy) {
  for (const double scale : {0.3, 0.5, 0.7, 0.85}) {
    Optimum step =
        DescendFrom(design, policy, kSynthesise.rough, {.scale = scale});
    // A tenth or so of the sample.
    if (!step.descent || step.descent->runaways > 100) return std::nullopt;
    policy = std::move(step.policy);
  }
  return policy;
}

}  // namespace

Optimum Unmoved(const Design& design, Policy policy) {
  const Landscape landscape(design, policy, {.tunes_memory = false});
  Optimum optimum{.policy = std::move(policy)};
  if (landscape.dimension() == 0) return optimum;
  const Vector zero = Vector::Zero(landscape.dimension());
  optimum.descent = {.cost =
                         landscape.Evaluate(zero, landscape.Sample(256)).cost};
  SizeExcitation(landscape, optimum);
  return optimum;
}

Optimum DescendFrom(const Design& design, Policy policy, double tolerance,
                    const Objective& objective) {
  Optimum optimum{.policy = std::move(policy)};
  for (int restart = 0; restart < 3; ++restart) {
    const Landscape landscape(design, optimum.policy, objective);
    if (landscape.dimension() == 0) break;
    const Descent descent = Descend(landscape, {tolerance});
    optimum.descent = descent;
    optimum.policy = landscape.At(descent.theta);
    optimum.gain += descent.gain;
    SizeExcitation(landscape, optimum);
    if (descent.gain < kSynthesise.far_step || descent.runaways > 0) break;
  }
  return optimum;
}

Optimum Optimise(const Design& design, const std::vector<Policy>& candidates,
                 double tolerance) {
  const Policy start = design.Best(candidates);
  Optimum optimum = DescendFrom(design, start, tolerance);
  // A rare runaway is a hard start, and no sign of the wrong minimum.
  if (!optimum.descent ||
      optimum.descent->runaways >
          kAnalyse.most_lost / 10 *
              static_cast<double>(optimum.descent->episodes)) {
    if (const auto grown = ByContinuation(design, candidates.back())) {
      Optimum other = DescendFrom(design, *grown, tolerance);
      const Performance first = design.Perform(optimum.policy);
      const Performance second = design.Perform(other.policy);
      other.gain = optimum.gain + std::abs(Excess(first, second));
      if (Better(second, first)) optimum = std::move(other);
    }
  }
  if (start != candidates[0]) {
    optimum.gain +=
        std::abs(Excess(design.Perform(candidates[0]), design.Perform(start)));
  }
  return optimum;
}

}  // namespace nlq
