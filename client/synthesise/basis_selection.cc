#include "client/synthesise/basis_selection.h"

#include <algorithm>

#include "client/identify/terms.h"
#include "client/math/graph_values.h"
#include "client/on_basis.h"

namespace nlq {
namespace {

constexpr Index kCandidates = 300;
constexpr Index kEpisodes = 4096;
// A term joins others in one proposal if it gains this share of what the first
// does, and the basis only if it gains this many tolerances.
constexpr double kCompany = 0.3;
constexpr double kWorthwhile = 0.1;

// Whether the term is a function of the states alone.
bool IsOfStates(const Description& plant, const Term& term) {
  Graph graph;
  const Nodes x = graph.Inputs(0, plant.n());
  const Nodes u = graph.Inputs(1, plant.p());
  Nodes z = x;
  z.insert(z.end(), u.begin(), u.end());
  const std::vector<bool> needed =
      graph.Needed(AddTerms(plant, {term}, z, graph));
  return std::ranges::none_of(u, [&](Node action) { return needed[action]; });
}

// Only terms that vanish at the setpoint, so that the policy still rests there.
std::vector<std::string> Candidates(const Model& model, uint64_t seed) {
  const Description& plant = model.plant;
  const Expansion& fit = model.dynamics.change;
  Terms terms;
  for (const Term& term : fit.picked) {
    if (IsOfStates(plant, term)) terms.push_back(term);
  }
  Terms in_use;
  for (const Term& term : fit.plain) {
    if (IsOfStates(plant, term)) in_use.push_back(term);
  }
  const Matrix range = Beside(fit.low, fit.high).topRows(plant.n()).transpose();
  for (Term& term :
       CandidateTerms(plant, {}, range, in_use, kCandidates, seed)) {
    terms.push_back(std::move(term));
  }
  const Matrix at_rest =
      RowFunction(plant.n(), [&](Graph& graph, const Nodes& x) {
        return AddTerms(plant, terms, x, graph);
      })(ToVector(plant.setpoint).transpose());
  std::vector<std::string> candidates;
  for (Index k = 0; k < at_rest.size(); ++k) {
    if (at_rest(k) == 0) candidates.push_back(ToExpression(terms[k]));
  }
  return candidates;
}

}  // namespace

std::vector<std::string> ProposeBasisTerms(const Model& model,
                                           const Policy& policy,
                                           const PlanningTask& task) {
  const Description& plant = model.plant;
  std::vector<std::string> basis = policy.basis;
  for (std::string& term : Candidates(model, task.seed)) {
    if (std::ranges::count(basis, term) == 0) basis.push_back(std::move(term));
  }
  const Policy wide = OnBasis(policy, basis, plant.n());
  const Landscape landscape(model, wide, {task.horizon, task.seed});
  const Vector gradient =
      landscape.GradientInGains(landscape.Sample(kEpisodes));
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

  std::vector<std::string> chosen;
  double bar = kWorthwhile * task.tolerance;
  const Index room = std::max(4, plant.n() / 2) - std::ssize(policy.basis);
  while (std::ssize(chosen) < std::min<Index>(room, 1 + plant.n() / 4)) {
    const Eigen::ArrayXd fresh = moments.diagonal();
    const Vector gains = (fresh > 1e-5 * sizes.array())
                             .select(slopes.rowwise().squaredNorm().array() /
                                         fresh / (4 * landscape.unit()),
                                     0);
    Index best = 0;
    if (!(gains.maxCoeff(&best) > bar)) break;
    bar = std::max(bar, kCompany * gains[best]);
    chosen.push_back(basis[best - plant.n()]);
    take(best);
  }
  return chosen;
}

}  // namespace nlq
