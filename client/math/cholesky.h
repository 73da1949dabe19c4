#pragma once

#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// L L' = G, for the Gram matrix G of those columns that aren't redundant. A
// column is redundant if earlier ones leave no more than that share of it.
class Cholesky {
 public:
  static constexpr double kRedundant = 1e-11;

  explicit Cholesky(const Matrix& gram, double redundant = kRedundant);

  const std::vector<int>& kept() const { return kept_; }

  // L^-1 b and G^-1 b, where b has a row for each kept column.
  Matrix Whiten(Matrix b) const;
  Matrix Solve(const Matrix& b) const;
  Matrix Inverse() const;

 private:
  std::vector<int> kept_;
  Matrix lower_;
};

// The x with G x = b. It is 0 in columns of which rounding leaves nothing.
Vector SolvePositive(const Matrix& gram, const Vector& b);

}  // namespace nlq
