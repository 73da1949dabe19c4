#include "client/identify/linear_fit.h"

#include <algorithm>
#include <cmath>

#include "client/math/regression.h"
#include "common/features.h"

namespace nlq {
namespace {

constexpr Index kMaxRows = 20'000;
constexpr Index kCostRows = 4000;

// Most plants charge for the action as requested, but Gymnasium's clip it
// first.
QuadraticCost FitCharges(const Description& plant, const Dataset& data) {
  const Index most =
      std::max(kCostRows, RowsForCrossTerms(plant.n() + plant.p()) * 5 / 4);
  const std::vector<int> rows = Arrange(data, most).rows;
  const Matrix states = Deviations(Pick(data.states, rows), plant.setpoint);
  const auto fit = [&](const Matrix& actions) {
    return FitQuadraticCost(Beside(states, Deviations(actions, plant.trim)),
                            Pick(data.costs, rows));
  };
  const Matrix requested = Pick(data.actions, rows);
  const Matrix applied = Applied(plant, requested);
  QuadraticCost cost = fit(requested);
  if (cost.exact || applied == requested) return cost;
  QuadraticCost clipped = fit(applied);
  clipped.on_applied = true;
  return clipped.residual < cost.residual ? clipped : cost;
}

}  // namespace

absl::StatusOr<LinearFit> FitLinear(const Description& plant,
                                    std::span<const std::string> basis,
                                    const Dataset& data, bool sceptical) {
  const Index n = plant.n();
  const Index p = plant.p();
  const Index d = std::ssize(basis);
  const auto [rows, pairs] = Arrange(data, kMaxRows);
  const Matrix states = Pick(data.states, rows);
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> values,
                       EvaluateFeatures(plant, basis, ToRows(states)));
  const Matrix features = FromRows(values, n + d);
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> first,
                       EvaluateFeatures(plant, basis, ToRows(data.starts)));
  const Matrix seen = Above(features, FromRows(first, n + d));
  for (Index k = 0; k < d; ++k) {
    if (!seen.col(n + k).allFinite()) {
      return Failure("the basis term '", basis[k],
                     "' is not finite at a state that the plant visits; "
                     "replace it with --basis");
    }
  }
  const Matrix applied =
      Deviations(Pick(Effective(plant, data), rows), plant.trim);
  // The constant keeps a drift out of A, where the basis doesn't.
  const Matrix columns =
      Beside(Beside(applied, features), Matrix::Ones(states.rows(), 1));
  const Regression regression(columns, Pick(data.next, rows) - states, pairs,
                              sceptical ? 0 : columns.cols());
  const Matrix& found = regression.coefficients();

  const Vector action_scale = ColumnRms(applied);
  return LinearFit{
      .a = found.middleCols(p, n) + Matrix::Identity(n, n),
      .b = found.leftCols(p),
      .c = found.middleCols(p + n, d),
      .cost = FitCharges(plant, data),
      .scale =
          Above(StateScale(plant, data),
                Vector((action_scale.array() > 0).select(action_scale, 1))),
      .misfit = regression.misfit(),
      .noise = regression.noise(),
      .exact = regression.exact()};
}

absl::StatusOr<LqrSolution> Regulate(const LinearFit& fit) {
  const Index n = fit.b.rows();
  const Index p = fit.b.cols();
  const auto x = fit.scale.head(n).asDiagonal();
  const auto u = fit.scale.tail(p).asDiagonal();
  Matrix w = fit.scale.asDiagonal() * fit.cost.weights * fit.scale.asDiagonal();
  // A weight that is lost in the fit's error is given the benefit of the doubt.
  const double size = w.norm() > 0 ? w.norm() : 1;
  const double doubt = fit.cost.exact ? 0 : 0.03 * fit.cost.residual;
  w.diagonal() = w.diagonal().cwiseMax(std::max(doubt, 1e-13 * size));
  const Matrix root = SquareRoot(w);
  w = root * root.transpose();
  w.diagonal().tail(p) *= 1 + 1e-10;
  NLQ_ASSIGN_OR_RETURN(LqrSolution solution,
                       SolveRiccati({.a = x.inverse() * fit.a * x,
                                     .b = x.inverse() * fit.b * u,
                                     .q = w.topLeftCorner(n, n),
                                     .r = w.bottomRightCorner(p, p),
                                     .n = w.topRightCorner(n, p)}));
  solution.gain = u * solution.gain * x.inverse();
  solution.value = x.inverse() * solution.value * x.inverse();
  solution.curvature = u.inverse() * solution.curvature * u.inverse();
  return solution;
}

Matrix LinearGains(const LinearFit& fit, const LqrSolution& solution) {
  const Matrix reach =
      Solve(solution.curvature, fit.b.transpose() * solution.value);
  return Beside(solution.gain, reach * fit.c);
}

int SettlingSteps(double radius) {
  constexpr double kFewest = 20;
  constexpr double kMost = 10'000;
  const double steps = radius < 1 ? std::log(0.01) / std::log(radius) : kMost;
  return static_cast<int>(std::ceil(std::clamp(steps, kFewest, kMost)));
}

}  // namespace nlq
