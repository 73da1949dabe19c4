#include "client/math/cholesky.h"

#include <cmath>

namespace nlq {

Cholesky::Cholesky(const Matrix& gram) {
  const Index size = gram.rows();
  Matrix lower = Matrix::Zero(size, size);
  for (Index k = 0; k < size; ++k) {
    const Index rank = std::ssize(kept_);
    const Vector fresh =
        gram.col(k).tail(size - k) - lower.bottomLeftCorner(size - k, rank) *
                                         Vector(lower.row(k).head(rank));
    if (!(fresh[0] > kRedundant * gram(k, k))) continue;
    lower.col(rank).tail(size - k) = fresh / std::sqrt(fresh[0]);
    kept_.push_back(static_cast<int>(k));
  }
  lower_ = lower(kept_, Eigen::seqN(0, std::ssize(kept_)));
}

Matrix Cholesky::Whiten(const Matrix& b) const {
  return lower_.triangularView<Eigen::Lower>().solve(b);
}

Matrix Cholesky::Solve(const Matrix& b) const {
  return lower_.transpose().triangularView<Eigen::Upper>().solve(Whiten(b));
}

Matrix Cholesky::Inverse() const {
  return Gram(Whiten(Matrix::Identity(lower_.rows(), lower_.rows())));
}

}  // namespace nlq
