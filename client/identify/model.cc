#include "client/identify/model.h"

#include "client/identify/innovations.h"
#include "client/math/graph_values.h"
#include "common/controller.h"
#include "common/random.h"

namespace nlq {

std::vector<double> Model::Origin() const {
  std::vector<double> origin = plant.setpoint;
  origin.resize(states());
  return origin;
}

System Model::AsSystem() const {
  const int n = plant.n();
  const auto output = [n](Graph&, const Nodes& state, const Nodes&) {
    return Slice(state, 0, n);
  };
  if (!equations.hidden) {
    return {n, output,
            [this](Graph& graph, const Nodes& state, const Nodes& noise,
                   const Nodes& action) {
              return graph.AddScaled(
                  equations.measured.Add(plant, Join(state, action), graph), 1,
                  noise);
            }};
  }
  const Controller filter =
      Controller::Create(plant, {.memory = observer},
                         [this](Graph& graph, Block, const Nodes& operand) {
                           return graph.Multiply(observer.update, operand);
                         })
          .value();
  const auto next = [this, n, filter](Graph& graph, const Nodes& state,
                                      const Nodes& noise, const Nodes& action) {
    const Nodes hidden = filter.Follow(graph, Slice(state, n, observer.size()),
                                       Slice(state, 0, n), action);
    const Nodes outputs =
        graph.Shift(graph.Multiply(ToRows(readout), hidden), 1, plant.setpoint);
    return Join(graph.AddScaled(outputs, 1, noise), hidden);
  };
  return {states(), output, next};
}

const Terms& Model::terms() const {
  return equations.hidden ? equations.hidden->terms
                          : equations.measured.change.picked;
}

Matrix Model::StatesFor(const Matrix& outputs) const {
  if (!equations.hidden) return outputs;
  return Beside(
      outputs, Beside(Errors(plant, outputs), Matrix::Ones(outputs.rows(), 1)) *
                   FromRows(observer.start, plant.n() + 1).transpose());
}

Matrix Model::SampleStates(Index count, uint64_t seed) const {
  Matrix sample = StatesFor(initial_outputs.Sample(count, seed));
  for (Index k = 0; k < hidden_spread.cols(); ++k) {
    sample.rightCols(hidden_spread.rows()) +=
        Normals(count, 1, DeriveSeed(seed, k, 1)) *
        hidden_spread.col(k).transpose();
  }
  return sample;
}

Model::Explanation Model::Explain(const Dataset& data) const {
  if (!equations.hidden) {
    return {data.outputs, Residuals(plant, equations.measured, data)};
  }
  const Predictor& predictor = *equations.hidden;
  const Innovations found(predictor,
                          Records(plant, predictor, data, /*contrasts=*/false));
  Matrix hidden(data.rows(), predictor.order());
  Matrix errors(data.rows(), plant.n());
  Index row = 0;
  for (const auto& path : found.paths) {
    const Index steps = path.states.cols() - 1;
    hidden.middleRows(row, steps) = path.states.leftCols(steps).transpose();
    errors.middleRows(row, steps) = path.errors.rightCols(steps).transpose();
    row += steps;
  }
  return {Beside(Beside(data.outputs, hidden),
                 predictor.actuator.States(plant, data)),
          errors};
}

}  // namespace nlq
