#pragma once

#include "client/math/matrix.h"

namespace nlq {

// A step's cost as z' W z + slope' z + level, for deviations z from the
// operating point: those of a state, then those of the actions.
struct QuadraticCost {
  Matrix weights;  // W = [Q N; N' R].
  Vector slope;
  double level = 0;
  double residual = 0;   // The root mean square error of the fit.
  double doubt = 0;      // A part of the cost that could hide in that error.
  double criterion = 0;  // Schwarz's: the lower, the better.
  bool exact = false;    // Whether the error is down to rounding.

  bool on_applied = false;  // Whether u is the action as clipped by the plant.

  // For each row of `z`.
  Vector At(const Matrix& z) const;
  bool IsExactAt(const Matrix& z, const Vector& costs) const;
};

// Least squares on a row of `z` for each cost. W is diagonal unless the data
// show cross terms. Each row's error is divided by its entry of `errors`, if
// there are any. The last `curvatures` of the costs are z'Wz alone.
QuadraticCost FitQuadraticCost(const Matrix& z, const Vector& costs,
                               const Vector& errors = {}, Index curvatures = 0);

// How many rows the fit needs to try cross terms among `size` deviations, or 0
// if there would be too many.
Index RowsForCrossTerms(Index size);

}  // namespace nlq
