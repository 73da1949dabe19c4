#include "client/identify/quadratic_cost.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "client/math/cholesky.h"

namespace nlq {
namespace {

constexpr Index kMaxProducts = 4000;

using Products = std::vector<std::pair<Index, Index>>;

// The products, then the deviations themselves, then 1.
Matrix Columns(const Matrix& z, const Products& products) {
  const Index count = std::ssize(products);
  Matrix columns(z.rows(), count + z.cols() + 1);
  for (Index k = 0; k < count; ++k) {
    columns.col(k) =
        z.col(products[k].first).cwiseProduct(z.col(products[k].second));
  }
  columns.middleCols(count, z.cols()) = z;
  columns.rightCols(1).setOnes();
  return columns;
}

// The norm of the residuals that an exact fit may leave.
double Rounding(const Vector& costs) {
  return 1e-6 * (costs.array() - costs.mean()).matrix().norm();
}

QuadraticCost Fit(const Matrix& z, Vector costs, const Vector& errors,
                  Index curvatures, bool cross_terms) {
  const Index size = z.cols();
  Products products;
  for (Index i = 0; i < size; ++i) {
    for (Index j = cross_terms ? 0 : i; j <= i; ++j)
      products.emplace_back(i, j);
  }
  const Index count = std::ssize(products);
  Matrix columns = Columns(z, products);
  columns.bottomRightCorner(curvatures, size + 1).setZero();
  const double rounding = Rounding(costs);
  if (errors.size() > 0) {
    const Eigen::ArrayXd relative = errors / errors.mean();
    columns.array().colwise() /= relative;
    costs.array() /= relative;
  }
  Vector scale = columns.colwise().norm();
  scale = (scale.array() > 0).select(scale.cwiseInverse(), 0);
  columns *= scale.asDiagonal();
  // The ridge only settles directions that the data leave open.
  Matrix gram = Gram(columns);
  gram.diagonal().array() += 1e-13;
  Vector solution = SolvePositive(gram, columns.transpose() * costs);
  const double squares = (columns * solution - costs).squaredNorm();
  solution.array() *= scale.array();

  QuadraticCost cost{Matrix::Zero(size, size), solution.segment(count, size),
                     solution[count + size]};
  for (Index k = 0; k < count; ++k) {
    const auto [i, j] = products[k];
    cost.weights(i, j) += solution[k] / 2;
    cost.weights(j, i) += solution[k] / 2;
  }
  const auto rows = static_cast<double>(z.rows());
  const auto unknowns = static_cast<double>(columns.cols());
  cost.residual = std::sqrt(squares / std::max(1.0, rows - unknowns));
  cost.exact = rows > unknowns && std::sqrt(squares) <= rounding;
  cost.doubt = cost.exact ? 0 : cost.residual / std::sqrt(rows);
  cost.criterion =
      2 * rows * std::log(cost.residual) + unknowns * std::log(rows);
  return cost;
}

}  // namespace

Vector QuadraticCost::At(const Matrix& z) const {
  return (Product(z, weights).cwiseProduct(z).rowwise().sum() + z * slope)
             .array() +
         level;
}

bool QuadraticCost::IsExactAt(const Matrix& z, const Vector& costs) const {
  return (At(z) - costs).norm() <= Rounding(costs);
}

QuadraticCost FitQuadraticCost(const Matrix& z, const Vector& costs,
                               const Vector& errors, Index curvatures) {
  QuadraticCost diagonal =
      Fit(z, costs, errors, curvatures, /*cross_terms=*/false);
  const Index needed = RowsForCrossTerms(z.cols());
  if (diagonal.exact || needed == 0 || z.rows() < needed) return diagonal;
  QuadraticCost full = Fit(z, costs, errors, curvatures, /*cross_terms=*/true);
  return full.criterion < diagonal.criterion ? full : diagonal;
}

Index RowsForCrossTerms(Index size) {
  const Index unknowns = (size + 1) * (size + 2) / 2;
  return unknowns > kMaxProducts ? 0 : unknowns + unknowns / 2 + 10;
}

}  // namespace nlq
