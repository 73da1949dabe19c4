#include "client/identify/predictor.h"

#include "client/math/graph_values.h"

namespace nlq {

Nodes Predictor::AddInputs(const Description& plant, const Nodes& z,
                           Graph& graph) const {
  return Join(graph.Shift(z, -1, Join(plant.setpoint, plant.trim)),
              AddTerms(plant, terms, range.Clip(z, graph), graph));
}

Matrix Predictor::Inputs(const Description& plant, const Dataset& data) const {
  return RowFunction(plant.n() + plant.p(), [&](Graph& graph, const Nodes& z) {
    return AddInputs(plant, z, graph);
  })(Beside(data.outputs, Applied(plant, data.actions)));
}

Predictor Predictor::In(const Balancing& coordinates) const {
  const auto& [left, right] = coordinates;
  Predictor moved = *this;
  moved.a = Product(Product(left, a), right);
  moved.b = Product(left, b);
  moved.c = Product(c, right);
  moved.initial = Product(Product(left, initial), left.transpose());
  return moved;
}

std::vector<Record> Records(const Description& plant,
                            const Predictor& predictor, const Dataset& data,
                            bool contrasts) {
  const Matrix inputs = predictor.Inputs(plant, data);
  const Matrix next = Deviations(data.next, plant.setpoint);
  std::vector<Record> records;
  for (const auto [first, steps] : data.Episodes()) {
    Matrix columns = Matrix::Zero(inputs.cols(), steps + 1);
    columns.leftCols(steps) = inputs.middleRows(first, steps).transpose();
    columns.col(steps).head(plant.n()) = next.row(first + steps - 1);
    const bool completes_pair =
        contrasts && first > 0 && data.partners[first] == first - steps;
    if (completes_pair) {
      Matrix& mean = records.back().inputs;
      columns = (mean - columns) / 2;
      mean -= columns;
    }
    records.push_back({std::move(columns), completes_pair});
  }
  return records;
}

}  // namespace nlq
