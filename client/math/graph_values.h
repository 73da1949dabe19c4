// Runs a Graph on the rows of a matrix.
#pragma once

#include <absl/functional/function_ref.h>

#include "client/math/matrix.h"
#include "common/compute/graph.h"
#include "common/compute/tape.h"
#include "common/lists.h"

namespace nlq {

// Adds a function of `inputs` to the graph, and returns its outputs.
using GraphFunction =
    absl::FunctionRef<Nodes(Graph& graph, const Nodes& inputs)>;

class RowFunction {
 public:
  RowFunction(Index inputs, GraphFunction function);

  // A row of outputs for each row of inputs.
  Matrix operator()(const Matrix& inputs) const;

 private:
  Tape tape_;
  Index outputs_;
};

// Outputs x inputs, at `point`.
Matrix Jacobian(GraphFunction function, const Vector& point);

// Between the rows of `matrix` from `first` on, and the lanes of a tile. Lanes
// past the last row repeat it.
void LoadTile(const Matrix& matrix, Index first, Row* tile);
void StoreTile(const Row* tile, Index first, Matrix& matrix);

}  // namespace nlq
