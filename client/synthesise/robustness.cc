#include "client/synthesise/robustness.h"

#include "client/analyse/stability.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

Policy Blend(Policy from, const Policy& to, double share) {
  for (const Block block : kBlocks) {
    std::vector<double>& entries = Entries(from, block);
    entries = ToRows((1 - share) * ToVector(entries) +
                     share * ToVector(Entries(to, block)));
  }
  return from;
}

}  // namespace

double KeepBounded(const Design& design, const Policy& haven, Policy& policy) {
  const auto bounded = [&](const Policy& candidate) {
    return StabilityOnModel(*design.model, candidate, design.horizon, 128,
                            design.seed)
        .bounded;
  };
  if (bounded(policy) || !bounded(haven)) return 0;
  for (const double share : {1.0 / 16, 1.0 / 4, 1.0}) {
    policy =
        DescendFrom(design, haven, design.tolerance, {.terminal_share = share})
            .policy;
    if (bounded(policy)) return share;
  }
  policy = haven;
  return 1;
}

Policy AddMargin(const Design& design, const Policy& policy,
                 const Policy& haven) {
  const ModelSimulator simulator(*design.model, design.horizon);
  const Scenarios usual = design.Sample(policy, 4096);
  const Scenarios harsh = design.Sample(policy, 4096, kSynthesise.harsher);
  Index fewest = simulator.Perform(policy, harsh).lost.count();
  if (fewest == 0) return policy;
  const double price = kSynthesise.price_of_margin * design.tolerance;
  const Performance own = simulator.Perform(policy, usual);
  Policy best = policy;
  for (const Policy& goal : {haven, DescendFrom(design, haven, 10 * price,
                                                {.scale = kSynthesise.harsher})
                                        .policy}) {
    for (const double share : {1.0, 0.7, 0.5, 0.3, 0.15}) {
      const Policy blend = Blend(policy, goal, share);
      const Performance trial = simulator.Perform(blend, usual);
      // Even a few episodes saved, too few to be sure of, are worth a price.
      const double saved = own.LostShare() - trial.LostShare();
      if (saved < 0 || (!Better(trial, own) &&
                        !(Excess(trial, own) <= price + 10 * saved))) {
        continue;
      }
      if (const Index lost = simulator.Perform(blend, harsh).lost.count();
          2 * lost < fewest) {
        fewest = lost;
        best = blend;
      }
      break;
    }
  }
  return best;
}

}  // namespace nlq
