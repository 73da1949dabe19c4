#include "client/synthesise/basis_selection.h"

#include <algorithm>

#include "client/identify/terms.h"
#include "client/math/graph_values.h"
#include "client/synthesise/landscape.h"
#include "client/synthesise/on_basis.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

// The model's own terms, common shapes, and for a gain schedule the memory
// times each factor of those. Only terms that vanish at the setpoint, so that
// the policy still rests there.
std::vector<std::string> Candidates(const Design& design,
                                    const Policy& policy) {
  const Model& model = *design.model;
  const Description& plant = model.plant;
  const auto of_outputs = [&](Terms terms) {
    std::erase_if(terms,
                  [&](const Term& term) { return !IsOfOutputs(plant, term); });
    return terms;
  };
  const Expansion& fit = model.equations.measured.change;
  const TrustedRange& range =
      model.equations.hidden ? model.equations.hidden->range : fit.range;
  const Terms own = of_outputs(model.terms());
  const Terms terms = Join(
      own, CandidateTerms(
               plant, {},
               Beside(range.low, range.high).topRows(plant.n()).transpose(),
               Join(of_outputs(fit.plain), own),
               policy.memory.size() > 0 ? 60 : 300, design.seed));
  const Matrix at_rest =
      RowFunction(plant.n(), [&](Graph& graph, const Nodes& x) {
        return AddTerms(plant, terms, x, graph);
      })(ToVector(plant.setpoint).transpose());
  std::vector<std::string> candidates;
  for (Index k = 0; k < at_rest.size(); ++k) {
    if (at_rest(k) == 0) candidates.push_back(ToExpression(terms[k]));
  }
  for (const std::string& output :
       Slice(DeviationExpressions(plant), 0, plant.n())) {
    if (std::ranges::none_of(model.terms(), [&](const Term& term) {
          return term.size() > 1 && std::ranges::contains(term, output);
        })) {
      continue;
    }
    for (const std::string& name : policy.memory.names) {
      candidates.push_back(absl::StrCat(output, "*", name));
    }
  }
  return candidates;
}

}  // namespace

TermProposal ProposeBasisTerms(const Design& design, const Policy& policy,
                               Index room) {
  const Description& plant = design.model->plant;
  std::vector<std::string> basis = policy.basis;
  for (std::string& term : Candidates(design, policy)) {
    if (!std::ranges::contains(basis, term)) basis.push_back(std::move(term));
  }
  const Policy wide = OnBasis(policy, basis, plant.n());
  const Landscape landscape(design, wide, {.tunes_memory = false});
  const Vector gradient = landscape.GradientInGains(design.Sample(wide, 4096));
  Matrix moments = landscape.moments();
  const Vector sizes = moments.diagonal();
  Matrix slopes = gradient.reshaped(moments.rows(), plant.p()) *
                  InverseRoot(landscape.curvature(), 1e-12);
  // Leaves of each feature, and of its slope, what feature k doesn't cover.
  const auto take = [&](Index k) {
    if (!(moments(k, k) > 1e-8 * sizes[k])) return;
    const Vector overlap = moments.col(k) / moments(k, k);
    slopes -= overlap * Matrix(slopes.row(k));
    moments -= overlap * Matrix(moments.row(k));
  };
  const Index have = plant.n() + std::ssize(policy.basis);
  for (Index k = 0; k < have; ++k) take(k);

  TermProposal proposal;
  double bar = kSynthesise.worthwhile_term * design.tolerance;
  while (std::ssize(proposal.terms) <= (plant.n() + policy.memory.size()) / 4) {
    const Eigen::ArrayXd fresh = moments.diagonal();
    const Vector gains = (fresh > 1e-5 * sizes.array())
                             .select(slopes.rowwise().squaredNorm().array() /
                                         fresh / (4 * landscape.unit()),
                                     0);
    Index best = 0;
    proposal.promise = std::max(proposal.promise, gains.maxCoeff(&best));
    if (!(gains[best] > bar) || std::ssize(proposal.terms) >= room) break;
    // Lesser terms wait, since the better ones change what they would gain.
    bar = std::max(bar, gains[best] / 3);
    proposal.terms.push_back(basis[best - plant.n()]);
    take(best);
  }
  return proposal;
}

}  // namespace nlq
