#include "client/synthesise/synthesis.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/stability.h"
#include "client/synthesise/basis_selection.h"
#include "client/synthesise/direct_search.h"
#include "client/synthesise/landscape.h"
#include "client/synthesise/lqg.h"
#include "client/synthesise/memory_reduction.h"
#include "client/synthesise/on_basis.h"
#include "client/synthesise/robustness.h"
#include "client/synthesise/thresholds.h"
#include "common/features.h"
#include "common/lists.h"
#include "common/random.h"
namespace nlq {
namespace {

using Basis = std::vector<std::string>;

bool HasConstant(const Description& plant, const Basis& basis) {
  Graph graph;
  return std::ranges::any_of(
      AddFeatures(plant, basis, graph.Inputs(0, plant.n()), graph).value(),
      [&](Node term) { return graph.ConstantValue(term).value_or(0) != 0; });
}

// With the class's terms, and an offset while the model shows one. A policy
// with memory keeps its own terms too.
Policy InClass(const Design& design, const PolicyClass& form,
               const Policy& policy) {
  const Model& model = *design.model;
  Basis basis = policy.memory.size() > 0 ? policy.basis : Basis();
  const bool offset =
      model.needs_offset && !HasConstant(model.plant, form.basis);
  for (const std::string& term : Join(form.basis, Basis(offset ? 1 : 0, "1"))) {
    if (policy.memory.size() == 0 || !std::ranges::contains(basis, term)) {
      basis.push_back(term);
    }
  }
  return OnBasis(policy, basis, model.plant.n());
}

// The LQG policy, within the class.
std::vector<Policy> Baselines(const Design& design, const PolicyClass& form) {
  if (!design.baseline) return {};
  std::vector<Policy> baselines = {*design.baseline};
  if (const int m = design.baseline->memory.size(); m > 0) {
    baselines = form.most_memory == 0
                    ? StaticImitations(design, *design.baseline)
                    : std::vector{ReduceMemory(design, *design.baseline,
                                               form.most_memory.value_or(m))};
  }
  for (Policy& policy : baselines) policy = InClass(design, form, policy);
  return baselines;
}

// Whether a linear policy is known to be the best of all.
bool IsLinearQuadratic(const Model& model) {
  const Description& plant = model.plant;
  const FittedDynamics& measured = model.equations.measured;
  return model.terms().empty() && !model.cost.shape &&
         (model.equations.hidden ||
          (std::ssize(measured.change.plain) == plant.n() + plant.p() + 1 &&
           !measured.periods.any())) &&
         plant.action_limit == Bounds::Unlimited(plant.p()) &&
         model.safe == Bounds::Unlimited(plant.n());
}

// Whether the cost jumps as the gains change, which the adjoint can't see.
bool HasJumps(const Design& design, const Policy& policy) {
  const Equations& equations = design.model->equations;
  return (!equations.hidden && equations.measured.periods.any()) ||
         std::ranges::any_of(policy.basis,
                             [](const std::string& term) {
                               return absl::StrContains(term, "sign(");
                             }) ||
         design.Perform(policy, 1024).lost.any();
}

// A power that saves a little in usual episodes can send a rare, far one off.
bool IsWorseFarOut(const Design& design, const Policy& wider,
                   const Policy& plain) {
  const ModelSimulator simulator(*design.model, design.horizon);
  const Scenarios harsh = design.Sample(wider, 4096, kSynthesise.harsher);
  const Performance with = simulator.Perform(wider, harsh);
  const Performance without = simulator.Perform(plain, harsh);
  return (with.lost.any() && !without.lost.any()) ||
         Excess(with, without) > kSynthesise.rough;
}

// Returns what more terms would still gain.
double ChooseBasis(const Design& design, Synthesis& synthesis) {
  Policy& policy = synthesis.policy;
  const int n = design.model->plant.n();
  const Index most = std::max(4, n / 2) + policy.memory.size();
  while (true) {
    const TermProposal proposal = ProposeBasisTerms(
        design, policy, most - std::ssize(synthesis.chosen_terms));
    if (proposal.terms.empty()) return proposal.promise;
    const Optimum wider = DescendFrom(
        design, OnBasis(policy, Join(policy.basis, proposal.terms), n),
        design.tolerance);
    if (!(wider.gain > kSynthesise.worthwhile_term * design.tolerance) ||
        !Better(design.Perform(wider.policy, 2048),
                design.Perform(policy, 2048)) ||
        (wider.gain < kSynthesise.rough &&
         IsWorseFarOut(design, wider.policy, policy))) {
      return std::max(wider.gain, 0.0);
    }
    policy = wider.policy;
    synthesis.chosen_terms = Join(synthesis.chosen_terms, proposal.terms);
  }
}

// The best static policy, if memory gains next to nothing over it.
std::optional<Policy> WithoutMemory(const Design& design, PolicyClass form,
                                    const Policy& policy) {
  form.most_memory = 0;
  const std::vector<Policy> starts = Baselines(design, form);
  if (starts.empty()) return std::nullopt;
  const Performance with = design.Perform(policy, 2048);
  Policy plain = design.Best(starts);
  for (const double tolerance : {kSynthesise.rough, design.tolerance}) {
    plain = DescendFrom(design, plain, tolerance).policy;
    const Performance without = design.Perform(plain, 2048);
    if (without.LostShare() > with.LostShare() ||
        !(Excess(without, with) < kSynthesise.worthwhile_memory * tolerance)) {
      return std::nullopt;
    }
  }
  return design.StaysUp(plain) ? std::optional(plain) : std::nullopt;
}

// Friction and dead zones give the cost several minima, so the search starts
// again from points around `policy`, in opposite pairs.
Policy BestNearbyMinimum(const Design& design, const Policy& policy) {
  const Landscape landscape(design, policy, {.tunes_memory = false});
  const Index size = landscape.dimension();
  if (size == 0 || size > kSynthesise.most_restarted_gains ||
      HasJumps(design, policy)) {
    return policy;
  }
  const Matrix directions =
      Normals(size, kSynthesise.restarts / 2, DeriveSeed(design.seed, 2, 1))
          .colwise()
          .normalized();
  Policy best = policy;
  for (Index k = 0; k < kSynthesise.restarts; ++k) {
    const Vector theta = (k % 2 == 0 ? 1 : -1) * kSynthesise.restart_radius *
                         directions.col(k / 2);
    const Policy other =
        DescendFrom(design, landscape.At(theta), kSynthesise.rough).policy;
    const Performance now = design.Perform(best);
    const Performance found = design.Perform(other);
    if (Better(found, now) && Excess(now, found) > design.tolerance) {
      best = DescendFrom(design, other, design.tolerance).policy;
    }
  }
  return best;
}

// A loop can be cheap for one horizon by cancelling a zero near the unit
// circle, or by leaving a slow mode alone. Returns the true LQG policy if
// `policy` is such a loop, and that one does clearly better in the long run.
std::optional<Policy> BetterInTheLongRun(const Design& design,
                                         const PolicyClass& form,
                                         const Policy& policy) {
  const auto examine = [&](const Policy& candidate) {
    return StabilityOnModel(*design.model, candidate, design.horizon, 128,
                            design.seed);
  };
  const Stability own = examine(policy);
  if (!own.Unsettled()) return std::nullopt;
  Specification strict = design;
  strict.undiscounted = true;
  const Design again(*design.model, strict);
  const std::vector<Policy> baselines = Baselines(again, form);
  if (baselines.empty()) return std::nullopt;
  const Policy lqg = again.Best(baselines);
  const Stability found = examine(lqg);
  return (found.lost <= own.lost || !own.bounded) &&
                 found.long_cost <
                     (1 - kSynthesise.clearly_better) * own.long_cost
             ? std::optional(lqg)
             : std::nullopt;
}

// Searches on from `policy` on fresh episodes, for the cost alone. So it counts
// what the first search left, and whatever was spent on safety.
std::optional<double> GapOnModel(Design design, const Policy& policy) {
  design.seed = DeriveSeed(design.seed, 1, 1);
  const Optimum best = DescendFrom(design, policy, design.tolerance);
  if (!best.descent || !std::isfinite(best.descent->remaining))
    return std::nullopt;
  return std::max(best.gain, 0.0) + best.descent->remaining;
}

}  // namespace

Policy FirstPolicy(const Design& design, const PolicyClass& form,
                   const LinearFit& fit) {
  std::vector<Policy> candidates = Baselines(design, form);
  if (const auto solution = Regulate(fit);
      solution.ok() && !design.model->equations.hidden) {
    candidates.push_back({form.basis, ToRows(LinearGains(fit, *solution))});
  }
  if (!candidates.empty()) return design.Best(candidates);
  return {form.basis,
          std::vector<double>(fit.b.size() + fit.b.cols() * fit.c.cols())};
}

Optimum Draft(const Design& design, const PolicyClass& form,
              const Policy& previous, std::vector<Policy> others) {
  const std::vector<Policy> baselines = Baselines(design, form);
  if (!baselines.empty() && baselines[0].memory.size() > 0) {
    // Tuning is slow, and the Riccati equations have done nearly all that it
    // can, unless the plant is so far from linear that an earlier policy does
    // better.
    const Performance before = design.Perform(previous);
    const Performance now = design.Perform(baselines[0]);
    const Policy rival = design.Best(Join(std::vector{previous}, others));
    const Performance known =
        rival == previous ? before : design.Perform(rival);
    const bool beaten =
        Better(known, now) && !(Excess(now, known) < kSynthesise.rough);
    Optimum optimum = Unmoved(design, baselines[0]);
    if (beaten || !optimum.descent) {
      optimum = DescendFrom(design, baselines[0], kSynthesise.rough);
      if (Better(known, design.Perform(optimum.policy))) {
        optimum = DescendFrom(design, rival, kSynthesise.rough);
      }
    }
    optimum.gain = Excess(before, design.Perform(optimum.policy));
    return optimum;
  }
  others.insert(others.begin(), previous);
  std::erase_if(others, [&](const Policy& policy) {
    return !baselines.empty() && policy.memory.size() > 0;
  });
  for (Policy& policy : others) policy = InClass(design, form, policy);
  Optimum optimum = Optimise(design, Join(others, baselines), design.tolerance);
  if (previous.memory.size() > 0) optimum.gain = INFINITY;
  return optimum;
}

Synthesis Synthesise(const Design& design, const PolicyClass& form,
                     const Policy& draft) {
  Synthesis synthesis{.policy = draft};
  Policy& policy = synthesis.policy;
  const bool linear = IsLinearQuadratic(*design.model);
  if (design.model->equations.hidden)
    policy = DescendFrom(design, policy, design.tolerance).policy;
  if (policy.memory.size() > 0) {
    if (!form.most_memory)
      policy = WithoutMemory(design, form, policy).value_or(policy);
  }
  if (!linear && !design.model->equations.hidden)
    policy = BestNearbyMinimum(design, policy);
  double left_to_terms = 0;
  if (form.auto_basis && !linear) {
    const Synthesis plain = synthesis;
    left_to_terms = ChooseBasis(design, synthesis);
    if (!design.model->NoiseIsNoObstacle() && !synthesis.chosen_terms.empty()) {
      const Performance with = design.Perform(policy, 2048);
      const Performance without = design.Perform(plain.policy, 2048);
      if (without.LostShare() <= with.LostShare() &&
          Excess(without, with) < kSynthesise.untested_terms) {
        synthesis = plain;
        left_to_terms = std::max(0.0, Excess(without, with));
      }
    }
  }
  const bool jumps = HasJumps(design, policy);
  if (jumps) policy = DirectSearch(design, policy);

  PolicyClass same = form;
  if (policy.memory.size() == 0) same.most_memory = 0;
  const std::vector<Policy> baselines = Baselines(design, same);
  if (!baselines.empty()) {
    Policy haven = design.Best(baselines);
    const bool alike = haven.memory.names == policy.memory.names &&
                       haven.memory.terms == policy.memory.terms;
    if (alike) haven = OnBasis(haven, policy.basis, design.model->plant.n());
    synthesis.terminal_share = KeepBounded(design, haven, policy);
    if (alike && !linear && synthesis.terminal_share == 0) {
      policy = AddMargin(design, policy, haven);
    }
  }
  if (design.model->equations.hidden) {
    if (auto lqg = BetterInTheLongRun(design, form, policy))
      return {.policy = *std::move(lqg), .terminal_share = 1};
  }
  std::erase_if(synthesis.chosen_terms, [&](const std::string& term) {
    return !std::ranges::contains(policy.basis, term);
  });
  // With hidden states, the order and the noise are too uncertain for a bound.
  if (!jumps && !design.model->equations.hidden) {
    synthesis.gap = GapOnModel(design, policy);
    if (synthesis.gap) *synthesis.gap += left_to_terms;
  }
  return synthesis;
}

}  // namespace nlq
