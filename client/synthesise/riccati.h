#pragma once

#include "client/math/matrix.h"
#include "common/status.h"

namespace nlq {

// Minimise the sum over all time of x'Qx + 2 x'Nu + u'Ru, where x' = Ax + Bu.
// With n states and p actions, A and Q are n x n, B and N are n x p, and R is
// p x p. R must be positive definite and [Q N; N' R] positive semidefinite.
struct LqrProblem {
  Matrix a, b, q, r, n;
};

struct LqrSolution {
  Matrix gain;       // K, for u = -K x.
  Matrix value;      // P: the cost from x on is x'Px.
  Matrix curvature;  // R + B'PB.
  double radius;     // The spectral radius of A - BK.
};

// The stabilising solution of the discrete algebraic Riccati equation
//
//   P = A'PA + Q - (A'PB + N) K,   K = (R + B'PB)^-1 (B'PA + N').
//
// A may be singular, and Q may miss unstable modes. If Q misses a mode on the
// unit circle, no gain is both stable and best, and the result is a stable one
// that is nearly best. States and actions should be scaled to sizes near 1,
// since an effect below 1e-7 of the others counts as rounding.
//
// Errors: kInvalidArgument if a matrix isn't finite or R isn't positive
// definite; kFailedPrecondition if no gain stabilises (A, B).
absl::StatusOr<LqrSolution> SolveRiccati(const LqrProblem& problem);

// The projection onto the states that no action reaches, scaled as above.
Matrix Unreachable(const Matrix& a, const Matrix& b);

}  // namespace nlq
