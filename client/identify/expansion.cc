#include "client/identify/expansion.h"

#include <algorithm>

#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "client/math/regression.h"
#include "common/parallel.h"

namespace nlq {
namespace {

constexpr Index kBlock = 128;  // Candidates looked at together.

Matrix Columns(const ExpansionProblem& problem, const Terms& terms) {
  const Index size = problem.points[0].cols();
  const RowFunction function(size, [&](Graph& graph, const Nodes& z) {
    return AddTerms(*problem.plant, terms, z, graph);
  });
  Matrix columns = problem.weights[0] * function(problem.points[0]);
  for (size_t k = 1; k < problem.points.size(); ++k) {
    columns += problem.weights[k] * function(problem.points[k]);
  }
  for (Index j = 0; j < columns.cols(); ++j) {
    if (!std::isfinite(columns.col(j).squaredNorm())) columns.col(j).setZero();
  }
  return columns;
}

Regression Regress(const ExpansionProblem& problem, const Terms& picked) {
  return {Columns(problem, Join(problem.plain, picked)), problem.targets,
          problem.pairs, std::ssize(problem.plain) - 1};
}

ExpansionFit Summarise(const ExpansionProblem& problem, const Terms& picked,
                       const Regression& regression) {
  const Matrix& all = regression.coefficients();
  Expansion expansion{.plain = problem.plain,
                      .coefficients = all.leftCols(std::ssize(problem.plain)),
                      .range = TrustedRange::Around(problem.points[0])};
  for (Index k = 0; k < std::ssize(picked); ++k) {
    const Vector column = all.col(std::ssize(problem.plain) + k);
    if (!column.any()) continue;
    expansion.picked.push_back(picked[k]);
    expansion.coefficients = Beside(expansion.coefficients, column);
  }
  return {expansion, regression.Criterion(), regression.exact()};
}

// Exact contrasts say nothing of terms in a variable that no action moves.
bool PairsShareAVariable(const ExpansionProblem& problem) {
  const Matrix& z = problem.points[0];
  const Index pairs = problem.pairs;
  return pairs > 0 &&
         (z.topRows(pairs).array() == z.middleRows(pairs, pairs).array())
             .colwise()
             .all()
             .any();
}

// Each target in turn takes its strongest candidate, while there is `room`.
Terms Strongest(const Terms& candidates, Matrix evidence, Index room) {
  Terms strongest;
  while (evidence.maxCoeff() > 1) {
    for (Index target = 0; target < evidence.cols(); ++target) {
      if (std::ssize(strongest) == room) return strongest;
      Index best = 0;
      if (evidence.col(target).maxCoeff(&best) <= 1) continue;
      strongest.push_back(candidates[best]);
      evidence.row(best).setZero();
    }
  }
  return strongest;
}

}  // namespace

TrustedRange TrustedRange::Around(const Matrix& points) {
  const Vector low = points.colwise().minCoeff();
  const Vector high = points.colwise().maxCoeff();
  const Vector margin = kIdentify.extrapolation * (high - low);
  return {low - margin, high + margin};
}

Nodes TrustedRange::Clip(const Nodes& z, Graph& graph) const {
  Nodes clipped;
  for (Index i = 0; i < std::ssize(z); ++i) {
    clipped.push_back(graph.Clip(z[i], low[i], high[i]));
  }
  return clipped;
}

Nodes Expansion::Add(const Description& plant, const Nodes& z,
                     Graph& graph) const {
  const Nodes near = AddTerms(plant, picked, range.Clip(z, graph), graph);
  const Nodes all = Join(AddTerms(plant, plain, z, graph), near);
  // An unused term may be undefined, and 0 times that is not 0.
  Nodes used;
  std::vector<int> columns;
  for (int k = 0; k < std::ssize(all); ++k) {
    if (k > 0 && !coefficients.col(k).any()) continue;
    used.push_back(all[k]);
    columns.push_back(k);
  }
  return graph.Multiply(ToRows(coefficients(Eigen::indexing::all, columns)),
                        used);
}

ExpansionFit FitExpansion(const ExpansionProblem& problem,
                          const Terms& picked) {
  return Summarise(problem, picked, Regress(problem, picked));
}

ExpansionFit GrowExpansion(const ExpansionProblem& problem, Terms picked,
                           uint64_t seed, Admission admission) {
  const Regression regression = Regress(problem, picked);
  ExpansionFit fit = Summarise(problem, picked, regression);
  picked = fit.expansion.picked;
  const Index spare =
      (problem.targets.rows() - 2 * std::ssize(problem.plain)) / 5;
  const Index room = std::min(
      std::min(spare, kIdentify.most_terms) - std::ssize(picked),
      admission == Admission::kSingly ? problem.targets.cols()
                                      : 16 + 4 * problem.targets.cols());
  if ((fit.exact && !PairsShareAVariable(problem)) || room <= 0) return fit;

  const Terms candidates = CandidateTerms(
      *problem.plant, problem.basis, problem.points[0],
      Join(problem.plain, picked), kIdentify.most_candidates, seed);
  const Index count = std::ssize(candidates);
  if (count == 0) return fit;
  Matrix evidence(count, problem.targets.cols());
  ParallelFor(static_cast<int>(1 + (count - 1) / kBlock), [&](int block) {
    const Index first = block * kBlock;
    const Index size = std::min(kBlock, count - first);
    const auto begin = candidates.begin() + first;
    evidence.middleRows(first, size) =
        regression.Evidence(Columns(problem, {begin, begin + size}));
  });
  const Terms more = Strongest(candidates, evidence, room);
  if (more.empty()) return fit;
  // Of terms that are redundant together, the earlier and so simpler stays.
  picked = Join(picked, more);
  std::ranges::stable_sort(picked, {}, &Term::size);
  return FitExpansion(problem, picked);
}

}  // namespace nlq
