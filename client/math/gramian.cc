#include "client/math/gramian.h"

#include <algorithm>

namespace nlq {

Matrix Gramian(Matrix a, Matrix q, double steps) {
  const double doublings = std::min(std::log2(steps), 64.0);
  for (int i = 0; i < doublings && a.norm() > 1e-9; ++i) {
    q += Product(a.transpose(), Product(q, a));
    a = Product(a, a);
  }
  return (q + q.transpose()) / 2;
}

Balancing Balance(const Matrix& covariance, const Matrix& weight) {
  const Matrix root = SquareRoot(covariance);
  if (root.cols() == 0 || !weight.allFinite()) {
    return {Matrix(0, root.rows()), Matrix(root.rows(), 0)};
  }
  const Matrix pulled = Product(root.transpose(), weight);
  const auto [values, vectors] = SymmetricSpectrum(Product(pulled, root));
  const Index kept = (values.array() > 1e-13 * values.maxCoeff()).count();
  const Matrix axes = vectors.rightCols(kept).rowwise().reverse();
  return {values.tail(kept).reverse().cwiseInverse().asDiagonal() *
              Product(axes.transpose(), pulled),
          Product(root, axes)};
}

}  // namespace nlq
