#include "client/synthesise/design.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/stability.h"
#include "client/analyse/thresholds.h"
#include "client/synthesise/lqg.h"
#include "client/synthesise/thresholds.h"

namespace nlq {

Design::Design(const Model& of, const Specification& specification)
    : Specification(specification), model(&of) {
  const bool hidden = of.equations.hidden.has_value();
  const double rate = 1.0 / horizon;
  // A rough fit can't tell a load that lasts from a mode that a huge gain would
  // tame. Discounting makes it matter little, and the simulation chooses.
  std::vector<double> discounts = {1.0, 1 - rate / 4, 1 / (1 + 4 * rate)};
  discounts.resize(undiscounted ? 1 : hidden ? 3 : 2);
  const std::vector<double> renewals =
      hidden ? std::vector{rate, rate * rate, 0.0} : std::vector{0.0};
  std::optional<Performance> best;
  for (const double discount : discounts) {
    const absl::StatusOr<LqrSolution> solution = Regulate(of.linear, discount);
    if (!solution.ok()) continue;
    for (const double renewal : renewals) {
      Policy policy = LqgPolicy(of, solution->gain, renewal);
      Performance performance = hidden ? Perform(policy, 256) : Performance();
      if (best && !(Better(performance, *best) &&
                    !(std::abs(Excess(performance, *best)) < tolerance))) {
        continue;
      }
      best = std::move(performance);
      regulator = *solution;
      baseline = std::move(policy);
    }
    if (!hidden) break;
  }
}

Matrix Design::TerminalWeight(const Policy& policy) const {
  if (!endless || !regulator) return {};
  const Index size = model->states() + policy.memory.size();
  Matrix weight = regulator->value;
  weight.conservativeResizeLike(Matrix::Zero(size, size));
  return weight;
}

Scenarios Design::Sample(const Policy& policy, Index most, double scale) const {
  const double affordable =
      kSynthesise.pass_work / ModelSimulator(*model, horizon).Work(policy);
  return Scenarios::Of(
      *model, std::min(most, static_cast<Index>(std::max(256.0, affordable))),
      seed, scale);
}

Performance Design::Perform(const Policy& policy, Index most) const {
  return ModelSimulator(*model, horizon, {TerminalWeight(policy)})
      .Perform(policy, Scenarios::Of(*model, most, seed));
}

bool Design::StaysUp(const Policy& policy) const {
  const Stability found =
      StabilityOnModel(*model, policy, horizon, kLanes, seed);
  return found.bounded && found.LostShare() < 0.5;
}

Policy Design::Best(const std::vector<Policy>& candidates) const {
  if (candidates.size() == 1) return candidates[0];
  const Policy* best = nullptr;
  Performance least;
  bool bounded = false;
  for (const Policy& policy : candidates) {
    Performance performance = Perform(policy);
    const bool better = best == nullptr || Better(performance, least);
    if (!better && bounded) continue;
    const bool stays = StaysUp(policy);
    if (stays == bounded ? !better : bounded) continue;
    best = &policy;
    least = std::move(performance);
    bounded = stays;
  }
  return *best;
}

bool Better(const Performance& a, const Performance& b) {
  const auto rescued = static_cast<double>((b.lost && !a.lost).count());
  const auto spoilt = static_cast<double>((a.lost && !b.lost).count());
  // McNemar's test.
  if (b.LostShare() > kAnalyse.most_lost / 2 &&
      rescued - spoilt > kAnalyse.confidence * std::sqrt(rescued + spoilt))
    return true;
  if (a.lost.all() && b.lost.all()) return a.costs.sum() < b.costs.sum();
  return spoilt <= rescued &&
         Excess(a, b) <
             kSynthesise.price_of_episode * (b.LostShare() - a.LostShare());
}

double Excess(const Performance& a, const Performance& b) {
  const Eigen::ArrayX<bool> lost = a.lost || b.lost;
  const double least = lost.select(0, b.costs).sum();
  return (lost.select(0, a.costs).sum() - least) / std::abs(least);
}

}  // namespace nlq
