#include "client/identify/cost_model.h"

#include <algorithm>
#include <cmath>

#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "common/features.h"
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

}  // namespace

CostModel CostModel::Of(const Dataset& data, const QuadraticCost& quadratic) {
  const double constant = Constant(data, quadratic);
  return {.quadratic = quadratic,
          .constant = constant,
          .usual = data.costs.mean() - constant};
}

Node CostModel::Add(const Description& plant, const Nodes& state,
                    const Nodes& u, Graph& graph) const {
  const auto deviations = [&](const Nodes& z) {
    return Join(
        Deviations(plant, Slice(z, 0, plant.n()), graph),
        Slice(z, plant.n(), std::ssize(state) - plant.n()),
        graph.Shift(Slice(z, std::ssize(state), plant.p()), -1, plant.trim));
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
  CostModel model = CostModel::Of(data, quadratic);
  if (!quadratic.exact && data.rows() >= kIdentify.search_rows / 10) {
    model.shape = FitShape(plant, data, quadratic, seed);
  }
  return model;
}

}  // namespace nlq
