#pragma once

#include <cmath>

#include "client/math/matrix.h"

namespace nlq {

// The sum of A'^t Q A^t over the first `steps`, rounded up to a power of two.
// Over all time it solves P = A'PA + Q, and A must be stable.
Matrix Gramian(Matrix a, Matrix q, double steps = INFINITY);

// Coordinates r = left x, with x near right r, in which a state has unit
// covariance and its entries come in order of their effect. Keeping the first
// few is balanced truncation (Moore, 1981).
struct Balancing {
  Matrix left, right;

  Index size() const { return left.rows(); }
  Balancing First(Index count) const {
    return {left.topRows(count), right.leftCols(count)};
  }
};

// For a state of this covariance, whose effect is x' weight x. Directions with
// no effect are left out.
Balancing Balance(const Matrix& covariance, const Matrix& weight);

}  // namespace nlq
