#include "client/math/cholesky.h"

#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

// Columns that are worked on together, so that most of the work is in products.
constexpr Index kPanelColumns = 48;

}  // namespace

Cholesky::Cholesky(const Matrix& gram, double redundant) {
  const Index size = gram.rows();
  Matrix lower = Matrix::Zero(size, size);
  for (Index first = 0; first < size; first += kPanelColumns) {
    const Index width = std::min(kPanelColumns, size - first);
    const Index earlier = std::ssize(kept_);
    const Matrix panel =
        gram.block(first, first, size - first, width) -
        Product(lower.bottomLeftCorner(size - first, earlier),
                lower.block(first, 0, width, earlier).transpose());
    for (Index k = first; k < first + width; ++k) {
      const Index rank = std::ssize(kept_);
      const auto latest = lower.block(k, earlier, size - k, rank - earlier);
      const Vector fresh =
          panel.col(k - first).tail(size - k) - latest * Vector(latest.row(0));
      if (!(fresh[0] > redundant * gram(k, k))) continue;
      lower.col(rank).tail(size - k) = fresh / std::sqrt(fresh[0]);
      kept_.push_back(static_cast<int>(k));
    }
  }
  lower_ = lower(kept_, Eigen::seqN(0, std::ssize(kept_)));
}

Matrix Cholesky::Whiten(Matrix b) const {
  for (Index first = 0; first < b.rows(); first += kPanelColumns) {
    const Index width = std::min(kPanelColumns, b.rows() - first);
    auto rows = b.middleRows(first, width);
    rows -= Product(lower_.block(first, 0, width, first), b.topRows(first));
    lower_.block(first, first, width, width)
        .triangularView<Eigen::Lower>()
        .solveInPlace(rows);
  }
  return b;
}

Matrix Cholesky::Solve(const Matrix& b) const {
  return lower_.transpose().triangularView<Eigen::Upper>().solve(Whiten(b));
}

Matrix Cholesky::Inverse() const {
  return Gram(Whiten(Matrix::Identity(lower_.rows(), lower_.rows())));
}

Vector SolvePositive(const Matrix& gram, const Vector& b) {
  const Cholesky factor(gram, 0);
  Vector x = Vector::Zero(b.size());
  x(factor.kept()) = factor.Solve(b(factor.kept()));
  return x;
}

}  // namespace nlq
