#include "client/identify/cost_model.h"

#include <algorithm>
#include <cmath>

#include "client/identify/instruments.h"
#include "client/math/graph_values.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr Index kFewestRows = 200;  // To tell a shape from noisy sensors.
constexpr Index kRows = 2000;
constexpr Index kMaxNumbers = 4'000'000;
constexpr int kRounds = 3;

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
  const std::vector<int> rows = Arrange(data, kRows).rows;
  ExpansionProblem problem{
      .plant = &plant,
      .points = {Pick(Beside(data.states, quadratic.on_applied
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
  for (int round = 0; round < kRounds; ++round) {
    fit = GrowExpansion(problem, fit.expansion.picked, DeriveSeed(seed, round));
    if (fit.exact) break;
  }
  return fit.expansion;
}

// Whether noisy sensors could be what keeps the quadratic from fitting.
bool BlurredBy(const Vector& sensor_noise, const QuadraticCost& quadratic,
               double usual) {
  const Vector weights = quadratic.weights.diagonal().head(sensor_noise.size());
  const double blur = weights.cwiseAbs().dot(sensor_noise.cwiseAbs2());
  return quadratic.residual < 20 * std::sqrt(blur * (usual + blur));
}

QuadraticCost FitThroughNoise(const Description& plant, const Dataset& data,
                              const Vector& sensor_noise) {
  const Index size = plant.n() + plant.p();
  const Index most = kMaxNumbers / std::max(size, RowsForCrossTerms(size));
  const std::vector<int> rows = Arrange(data, most, /*first_time=*/1).rows;
  const Matrix z = Pick(Beside(Deviations(data.states, plant.setpoint),
                               Deviations(data.actions, plant.trim)),
                        rows);
  const Matrix instruments =
      Instruments(plant, data, rows, Matrix(z.rows(), 0));
  QuadraticCost cost =
      FitQuadraticCost(z, Pick(data.costs, rows), Predicted(instruments, z));
  // The square of a reading is on average that of the state, and the variance.
  cost.level +=
      cost.weights.diagonal().head(plant.n()).dot(sensor_noise.cwiseAbs2());
  cost.weights.diagonal() = cost.weights.diagonal().cwiseMax(0);
  return cost;
}

}  // namespace

Node CostModel::Add(const Description& plant, const Nodes& x, const Nodes& u,
                    Graph& graph) const {
  const auto deviations = [&](const Nodes& z) {
    return Join(graph.Shift(Slice(z, 0, plant.n()), -1, plant.setpoint),
                graph.Shift(Slice(z, plant.n(), plant.p()), -1, plant.trim));
  };
  const Nodes z = deviations(Join(x, u));
  if (!shape) {
    const Nodes slopes =
        graph.Shift(graph.Multiply(ToRows(quadratic.weights), z), 1,
                    ToRows(quadratic.slope));
    return graph.Add(graph.Dot(slopes, z),
                     graph.Constant(quadratic.level - constant));
  }
  // Beyond the data the cost rises like the quadratic, so that no policy can
  // profit from a guess.
  const Nodes near = shape->Clip(Join(x, u), graph);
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
                  const QuadraticCost& quadratic, const Vector& sensor_noise,
                  uint64_t seed) {
  CostModel model{.quadratic = quadratic,
                  .constant = Constant(data, quadratic)};
  model.usual = data.costs.mean() - model.constant;
  if (quadratic.exact || data.rows() < kFewestRows) return model;
  if (BlurredBy(sensor_noise, quadratic, model.usual)) {
    model.quadratic = FitThroughNoise(plant, data, sensor_noise);
  } else {
    model.shape = FitShape(plant, data, quadratic, seed);
  }
  return model;
}

}  // namespace nlq
