#include "client/identify/cost_model.h"

#include <algorithm>
#include <cmath>

#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "common/random.h"

namespace nlq {
namespace {

// The quadratic's least value if it is exact, and otherwise the least seen.
double Constant(const Dataset& data, const QuadraticCost& quadratic) {
  double least = data.costs.minCoeff();
  if (quadratic.exact) {
    const Matrix root = InverseRoot(quadratic.weights, 1e-6);
    least = std::min(
        least, quadratic.level -
                   (root.transpose() * quadratic.slope).squaredNorm() / 4);
  }
  const double doubt = quadratic.exact ? 1e-5 : 0.05;
  return std::abs(least) > doubt * (data.costs.mean() - least) ? least : 0;
}

Expansion FitShape(const Description& plant, const Dataset& data,
                   const QuadraticCost& quadratic, uint64_t seed) {
  const std::vector<int> rows = Arrange(data, kIdentify.search_rows).rows;
  ExpansionProblem problem{
      .plant = &plant,
      .points = {Pick(Beside(data.outputs, quadratic.on_applied
                                               ? Applied(plant, data.actions)
                                               : data.actions),
                      rows)},
      .targets = Pick(data.costs, rows)};
  const std::vector<std::string> z = DeviationExpressions(plant);
  Terms picked;
  for (Index i = 0; i < std::ssize(z); ++i) {
    problem.plain.push_back({z[i]});
    problem.plain.push_back({z[i], z[i]});
    for (Index j = 0; j < i && std::ssize(picked) < std::ssize(rows) / 8; ++j) {
      if (quadratic.weights(i, j) == 0) continue;
      picked.push_back({std::min(z[i], z[j]), std::max(z[i], z[j])});
    }
  }
  problem.plain.emplace_back();
  ExpansionFit fit{{.picked = picked}};
  for (int round = 0; round < 3; ++round) {
    fit = GrowExpansion(problem, fit.expansion.picked, DeriveSeed(seed, round));
    if (fit.exact) break;
  }
  return fit.expansion;
}

// The fit in the directions that the rows of `z` times `selection` span, with
// any negative curvature taken out, since a policy would seek it.
QuadraticCost FitWithin(const Matrix& z, const Matrix& selection,
                        const Vector& costs, const Vector& errors) {
  const Matrix selected = Product(z, selection);
  const Matrix whiten = InverseRoot(Gram(selected) / z.rows(),
                                    std::pow(10 * kIdentify.least_error, 2));
  QuadraticCost cost = FitQuadraticCost(selected, costs, errors);
  if (cost.exact || whiten.cols() == 0) {
    cost.weights = selection * cost.weights * selection.transpose();
    cost.slope = selection * cost.slope;
    return cost;
  }
  const Matrix unwhiten = Gram(selected) / z.rows() * whiten;
  const Matrix axes = selection * whiten;
  const auto [values, vectors] =
      SymmetricSpectrum(unwhiten.transpose() * cost.weights * unwhiten);
  cost.weights = Gram(values.cwiseMax(0).cwiseSqrt().asDiagonal() *
                      Matrix(axes * vectors).transpose());
  cost.slope = axes * Vector(unwhiten.transpose() * cost.slope);
  cost.level += values.cwiseMin(0).sum();
  return cost;
}

CostModel WithConstant(const Dataset& data, const QuadraticCost& quadratic) {
  const double constant = Constant(data, quadratic);
  return {.quadratic = quadratic,
          .constant = constant,
          .usual = data.costs.mean() - constant};
}

}  // namespace

Node CostModel::Add(const Description& plant, const Nodes& state,
                    const Nodes& u, Graph& graph) const {
  std::vector<double> origin = plant.setpoint;
  origin.resize(state.size());
  const auto deviations = [&](const Nodes& z) {
    return graph.Shift(z, -1, Join(origin, plant.trim));
  };
  const Nodes z = deviations(Join(state, u));
  if (!shape) {
    const Nodes slopes =
        graph.Shift(graph.Multiply(ToRows(quadratic.weights), z), 1,
                    ToRows(quadratic.slope));
    return graph.Add(graph.Dot(slopes, z),
                     graph.Constant(quadratic.level - constant));
  }
  // Beyond the data the cost rises like the quadratic, so that no policy can
  // profit from a guess.
  const Nodes near = shape->range.Clip(Join(state, u), graph);
  const Nodes inside = deviations(near);
  Node cost =
      graph.Sub(shape->Add(plant, near, graph)[0], graph.Constant(constant));
  for (Index i = 0; i < std::ssize(z); ++i) {
    const Node excess =
        graph.Sub(graph.Mul(z[i], z[i]), graph.Mul(inside[i], inside[i]));
    cost = graph.Add(
        cost, graph.Mul(graph.Constant(std::abs(quadratic.weights(i, i))),
                        graph.Apply(Op::kAbs, excess)));
  }
  return cost;
}

CostModel FitCost(const Description& plant, const Dataset& data,
                  const QuadraticCost& quadratic, uint64_t seed) {
  CostModel model = WithConstant(data, quadratic);
  if (!quadratic.exact && data.rows() >= kIdentify.search_rows / 10) {
    model.shape = FitShape(plant, data, quadratic, seed);
  }
  return model;
}

CostModel FitHiddenCost(const Description& plant, const Dataset& data,
                        const Matrix& hidden, const Matrix& readout) {
  constexpr Index kMaxNumbers = 12'000'000;
  const Index n = plant.n();
  const Index p = plant.p();
  const Index order = hidden.cols();
  const Index size = n + order + 2 * p;
  const std::vector<int> rows =
      Arrange(data, kMaxNumbers / std::max(size, RowsForCrossTerms(size))).rows;
  const Matrix applied = Deviations(Applied(plant, data.actions), plant.trim);
  const Vector costs = Pick(data.costs, rows);
  Matrix z = Beside(
      Pick(Beside(Deviations(data.outputs, plant.setpoint), hidden), rows),
      Beside(Lagged(data, applied, rows, 1, 1),
             Deviations(Pick(data.actions, rows), plant.trim)));
  const Matrix all = Matrix::Identity(size, size);
  Matrix selection = Beside(all.leftCols(n), all.rightCols(p));
  // The error of a square grows with its size.
  const Vector rough = FitWithin(z, selection, costs, {}).At(z);
  const Vector errors =
      (rough.array() - rough.minCoeff() + data.UsualCost() / 2).sqrt();
  QuadraticCost best = FitWithin(z, selection, costs, errors);
  const auto improves = [&](const Matrix& wider) {
    if (best.exact) return false;
    QuadraticCost trial = FitWithin(z, wider, costs, errors);
    if (!(trial.criterion < best.criterion)) return false;
    trial.on_applied = best.on_applied;
    best = std::move(trial);
    selection = wider;
    return true;
  };
  // The simplest account that the data allow is the most precise.
  const Matrix states = all.middleCols(n, order);
  const Matrix before = all.middleCols(n + order, p);
  const bool moves = improves(Beside(selection, before));
  if (const Matrix clipped = Pick(applied, rows); clipped != z.rightCols(p)) {
    const Matrix requested = z;
    z.rightCols(p) = clipped;
    best.on_applied = improves(Matrix(selection));
    if (!best.on_applied) z = requested;
  }
  const Matrix measured = selection;
  improves(Beside(measured, states * readout.transpose()));
  improves(Beside(measured, states));
  if (!moves) {
    const std::vector<int> kept =
        Join(Range(n + order), Slice(Range(size), size - p, p));
    best.weights = Matrix(best.weights(kept, kept));
    best.slope = Vector(best.slope(kept));
  }
  return WithConstant(data, best);
}

}  // namespace nlq
