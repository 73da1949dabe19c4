#pragma once

#include "client/math/matrix.h"

namespace nlq {

// A step's cost as z' W z + slope' z + level, for the n + p deviations
// z = (x - setpoint, u - trim).
struct QuadraticCost {
  Matrix weights;  // W = [Q N; N' R].
  Vector slope;
  double level = 0;
  double residual = 0;  // The root mean square error of the fit.
  bool exact = false;   // Whether that is down to rounding.

  bool on_applied = false;  // Whether u is the action as clipped by the plant.
};

// Least squares on a row of `z` for each cost. W is diagonal unless the data
// show cross terms. If sensors are noisy, `predicted` is what Instruments make
// of `z`.
QuadraticCost FitQuadraticCost(const Matrix& z, const Vector& costs,
                               const Matrix& predicted = {});

// How many rows the fit needs to try cross terms among `size` deviations, or 0
// if there would be too many.
Index RowsForCrossTerms(Index size);

}  // namespace nlq
