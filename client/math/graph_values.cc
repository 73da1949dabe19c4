#include "client/math/graph_values.h"

#include <algorithm>

#include "client/math/interruption.h"
#include "common/compute/pullback.h"
#include "common/parallel.h"

namespace nlq {

RowFunction::RowFunction(Index inputs, GraphFunction function) {
  Graph graph;
  const Nodes outputs =
      function(graph, graph.Inputs(0, static_cast<int>(inputs)));
  tape_ = Tape(graph, {outputs});
  outputs_ = std::ssize(outputs);
}

Matrix RowFunction::operator()(const Matrix& inputs) const {
  PollInterruption();
  Matrix outputs(inputs.rows(), outputs_);
  const int tiles = TileCount(static_cast<int>(inputs.rows()));
  const int parts = tape_.Work() * tiles < kWorthSharing ? 1 : CoreCount();
  ParallelFor(parts, [&](int part) {
    std::vector<Row> in(inputs.cols());
    std::vector<Row> out(outputs_);
    for (Index k = part * tiles / parts; k < (part + 1) * tiles / parts; ++k) {
      LoadTile(inputs, k * kLanes, in.data());
      tape_.Run({in.data()}, {out.data()});
      StoreTile(out.data(), k * kLanes, outputs);
    }
  });
  return outputs;
}

Matrix Jacobian(GraphFunction function, const Vector& point) {
  Graph probe;
  const Index size = point.size();
  const Index count =
      std::ssize(function(probe, probe.Inputs(0, static_cast<int>(size))));
  // Row i carries the point, and the weights that select output i.
  const RowFunction rows(size + count, [&](Graph& graph, const Nodes& inputs) {
    const Nodes variables = Slice(inputs, 0, size);
    return Pullback(graph, function(graph, variables),
                    Slice(inputs, size, count), variables);
  });
  return rows(Beside(point.transpose().replicate(count, 1),
                     Matrix::Identity(count, count)));
}

void LoadTile(const Matrix& matrix, Index first, Row* tile) {
  const Index count = std::min<Index>(kLanes, matrix.rows() - first);
  for (Index j = 0; j < matrix.cols(); ++j) {
    double* lanes = tile[j].lane;
    std::copy_n(&matrix.coeffRef(first, j), count, lanes);
    std::fill(lanes + count, lanes + kLanes, lanes[count - 1]);
  }
}

void StoreTile(const Row* tile, Index first, Matrix& matrix) {
  const Index count = std::min<Index>(kLanes, matrix.rows() - first);
  for (Index j = 0; j < matrix.cols(); ++j) {
    std::copy_n(tile[j].lane, count, &matrix(first, j));
  }
}

}  // namespace nlq
