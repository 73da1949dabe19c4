// How well a model follows a log.
#pragma once

#include <vector>

#include "client/identify/model.h"

namespace nlq {

// The model, driven by the logged actions alone. It finds its state from the
// first rows of each episode, which are left out.
struct FreeRun {
  // The rows before `first_row` are left out too.
  FreeRun(const Model& model, const Dataset& data, Index first_row = 0);

  std::vector<int> rows;
  Matrix measured, simulated;  // The outputs after each of those rows.
  Matrix residuals;            // Of predicting them one step ahead.

  // For each output: the root mean square error, which may be infinite.
  Vector Error() const;
  // Whether the output's residuals pass the Ljung-Box test.
  bool IsWhite(Index output) const;
};

// The model's outputs after `steps` at the constant `actions`, from its origin.
Vector OutputsAfter(const Model& model, const Vector& actions, int steps);

}  // namespace nlq
