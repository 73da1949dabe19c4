#include "client/logs/free_run.h"

#include <algorithm>

#include "client/logs/log.h"
#include "client/logs/thresholds.h"
#include "client/math/graph_values.h"

namespace nlq {
namespace {

// From a state and the actions to the next state, with no noise.
RowFunction Stepper(const Model& model) {
  const System system = model.AsSystem();
  const int p = model.plant.p();
  return {system.states + p, [&](Graph& graph, const Nodes& z) {
            return system.next(graph, Slice(z, 0, system.states),
                               Nodes(model.plant.n(), graph.Constant(0)),
                               Slice(z, system.states, p));
          }};
}

}  // namespace

FreeRun::FreeRun(const Model& model, const Dataset& data, Index first_row) {
  const Index n = model.plant.n();
  const RowFunction step = Stepper(model);
  const std::optional<Predictor>& hidden = model.equations.hidden;
  const Index settling =
      hidden ? kLogs.settling_rows + hidden->actuator.delay : 0;
  simulated.resize(data.rows(), n);
  for (const auto [first, steps] : data.Episodes()) {
    const Index skipped = std::max(std::min(settling, steps / 3),
                                   std::min(first_row - first, steps - 1));
    // A row more, of which only the outputs count.
    const Matrix seen = Beside(data.outputs.middleRows(first, skipped + 1),
                               data.actions.middleRows(first, skipped + 1));
    Matrix state = model
                       .Explain(ToDataset(
                           {Above(seen, Beside(data.next.row(first + skipped),
                                               data.actions.row(first)))},
                           n))
                       .states.bottomRows(1);
    for (Index row = first + skipped; row < first + steps; ++row) {
      state = step(Beside(state, data.actions.row(row)));
      simulated.row(std::ssize(rows)) = state.leftCols(n);
      rows.push_back(static_cast<int>(row));
    }
  }
  simulated.conservativeResize(std::ssize(rows), n);
  measured = Pick(data.next, rows);
  residuals = Pick(model.Explain(data).noise, rows);
}

Vector FreeRun::Error() const {
  const Vector error = ColumnRms(measured - simulated);
  return error.array().isFinite().select(error, INFINITY);
}

bool FreeRun::IsWhite(Index output) const {
  constexpr Index kLags = 20;
  constexpr double kOneInThousand = 45.3;  // Of chi-squared with 20 degrees.
  const Vector errors =
      residuals.col(output).array() - residuals.col(output).mean();
  const auto count = static_cast<double>(errors.size());
  double sum = 0;
  for (Index lag = 1; lag <= std::min(kLags, errors.size() - 1); ++lag) {
    const Index pairs = errors.size() - lag;
    const double correlation = errors.head(pairs).dot(errors.tail(pairs)) /
                               (errors.squaredNorm() + 1e-300);
    sum += correlation * correlation / static_cast<double>(pairs);
  }
  return count * (count + 2) * sum < kOneInThousand;
}

Vector OutputsAfter(const Model& model, const Vector& actions, int steps) {
  const RowFunction step = Stepper(model);
  Matrix state = ToVector(model.Origin()).transpose();
  for (int t = 0; t < steps; ++t)
    state = step(Beside(state, actions.transpose()));
  return state.row(0).head(model.plant.n());
}

}  // namespace nlq
