#include "client/identify/linear_fit.h"

#include <algorithm>
#include <cmath>

#include "client/identify/known_rows.h"
#include "client/identify/thresholds.h"
#include "client/math/regression.h"
#include "common/features.h"

namespace nlq {
namespace {

// Most plants charge for the action as requested, but Gymnasium's clip it
// first.
QuadraticCost FitCharges(const Description& plant, const Dataset& data,
                         const std::optional<QuadraticCost>& exact_cost) {
  const Index most = std::max(2 * kIdentify.search_rows,
                              RowsForCrossTerms(plant.n() + plant.p()) * 5 / 4);
  const std::vector<int> rows = Arrange(data, most).rows;
  const Matrix states = Errors(plant, Pick(data.outputs, rows));
  const Vector costs = Pick(data.costs, rows);
  const auto points = [&](const Matrix& actions) {
    return Beside(states, Deviations(actions, plant.trim));
  };
  const auto fit = [&](const Matrix& actions) {
    return FitQuadraticCost(points(actions), costs);
  };
  const Matrix requested = Pick(data.actions, rows);
  const Matrix applied = Applied(plant, requested);
  if (exact_cost &&
      exact_cost->IsExactAt(
          points(exact_cost->on_applied ? applied : requested), costs)) {
    return *exact_cost;
  }
  QuadraticCost cost = fit(requested);
  if (cost.exact || applied == requested) return cost;
  QuadraticCost clipped = fit(applied);
  clipped.on_applied = true;
  return clipped.residual < cost.residual ? clipped : cost;
}

}  // namespace

absl::StatusOr<LinearFit> FitLinear(
    const Description& plant, std::span<const std::string> basis,
    const Dataset& data, bool sceptical,
    const std::optional<QuadraticCost>& exact_cost) {
  const Index n = plant.n();
  const Index p = plant.p();
  const Index d = std::ssize(basis);
  const auto [rows, pairs] = Arrange(data, 10 * kIdentify.search_rows);
  const Matrix states = Pick(data.outputs, rows);
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> values,
                       EvaluateFeatures(plant, basis, ToRows(states)));
  const Matrix features = FromRows(values, n + d);
  NLQ_RETURN_IF_ERROR(
      ExpectFiniteBasis(plant, basis, Above(states, data.starts)));
  const Matrix applied =
      Deviations(Pick(Applied(plant, data.actions), rows), plant.trim);
  // The constant keeps a drift out of A, where the basis doesn't.
  const Matrix columns =
      Beside(Beside(applied, features), Matrix::Ones(states.rows(), 1));
  const Regression regression(columns, Pick(Changes(data), rows), pairs,
                              sceptical ? 0 : columns.cols());
  const Matrix& found = regression.coefficients();

  const Vector action_scale = ColumnRms(applied);
  return LinearFit{
      .a = found.middleCols(p, n) + Matrix::Identity(n, n),
      .b = found.leftCols(p),
      .c = found.middleCols(p + n, d),
      .cost = FitCharges(plant, PricedRows(data), exact_cost),
      .scale =
          Above(OutputScale(plant, data),
                Vector((action_scale.array() > 0).select(action_scale, 1))),
      .misfit = regression.misfit(),
      .noise = regression.noise(),
      .exact = regression.exact()};
}

absl::Status ExpectFiniteBasis(const Description& plant,
                               std::span<const std::string> basis,
                               const Matrix& outputs) {
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> values,
                       EvaluateFeatures(plant, basis, ToRows(outputs)));
  const Matrix features = FromRows(values, plant.n() + std::ssize(basis));
  for (Index k = 0; k < std::ssize(basis); ++k) {
    if (features.col(plant.n() + k).allFinite()) continue;
    return Failure("the basis term '", basis[k],
                   "' is not finite at a state that the plant visits; "
                   "replace it with --basis");
  }
  return absl::OkStatus();
}

}  // namespace nlq
