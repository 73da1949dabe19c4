#pragma once

#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// What a column must take off the sum of squares to stay in a fit.
struct Threshold {
  Index plain_columns;  // These come first, and the rest are picked.
  double plain;
  Vector picked;  // An entry for every column.
};

struct Survivors {
  std::vector<int> columns;  // Ascending.
  Vector coefficients;       // Of those columns.
  double added_squares = 0;  // By leaving the others out.
};

// Backward elimination: drops the weakest column of a least-squares fit until
// each one meets its threshold. `inverse` is that of the columns' Gram matrix.
Survivors Eliminate(const Matrix& inverse, Vector coefficients,
                    const Threshold& threshold);

}  // namespace nlq
