#include "client/identify/predictor.h"

#include "client/math/graph_values.h"
#include "common/features.h"

namespace nlq {

Matrix Predictor::Inputs(const Description& plant, const Dataset& data) const {
  return RowFunction(plant.n() + plant.p(), [&](Graph& graph, const Nodes& z) {
    return Join(Deviations(plant, Slice(z, 0, plant.n()), graph),
                graph.Shift(Slice(z, plant.n(), plant.p()), -1, plant.trim),
                AddTerms(plant, terms, range.Clip(z, graph), graph));
  })(Beside(data.outputs, actuator.Effective(plant, data).actions));
}

void Predictor::AddStates(Index count) {
  const Index size = order() + count;
  a.conservativeResizeLike(Matrix::Zero(size, size));
  initial.conservativeResizeLike(Matrix::Zero(size, size));
  b.conservativeResizeLike(Matrix::Zero(size, b.cols()));
  c.conservativeResizeLike(Matrix::Zero(c.rows(), size));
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
  const Matrix next = Errors(plant, data.next);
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
