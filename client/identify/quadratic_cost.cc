#include "client/identify/quadratic_cost.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "client/identify/instruments.h"

namespace nlq {
namespace {

constexpr Index kMaxProducts = 4000;

struct Candidate {
  QuadraticCost cost;
  double criterion;  // Schwarz's.
};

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

Candidate Fit(const Matrix& z, const Matrix& predicted, const Vector& costs,
              bool cross_terms) {
  const Index size = z.cols();
  Products products;
  for (Index i = 0; i < size; ++i) {
    for (Index j = cross_terms ? 0 : i; j <= i; ++j)
      products.emplace_back(i, j);
  }
  const Index count = std::ssize(products);
  const Matrix seen = Columns(z, products);
  Matrix columns = seen;
  if (predicted.size() > 0) {
    const Matrix instruments = Columns(predicted, products);
    columns =
        Predicted(instruments * InverseRoot(Gram(instruments), 1e-10), seen);
  }
  Vector scale = columns.colwise().norm();
  scale = (scale.array() > 0).select(scale.cwiseInverse(), 0);
  columns *= scale.asDiagonal();
  // The ridge only settles directions that the data leave open.
  Matrix gram = Gram(columns);
  gram.diagonal().array() += 1e-13;
  const Vector solution =
      scale.asDiagonal() * Solve(gram, columns.transpose() * costs);
  const double squares = (seen * solution - costs).squaredNorm();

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
  const double spread = (costs.array() - costs.mean()).matrix().norm();
  cost.exact = rows > unknowns && std::sqrt(squares) <= 1e-6 * spread;
  return {cost, 2 * rows * std::log(cost.residual) + unknowns * std::log(rows)};
}

}  // namespace

QuadraticCost FitQuadraticCost(const Matrix& z, const Vector& costs,
                               const Matrix& predicted) {
  const Candidate diagonal = Fit(z, predicted, costs, /*cross_terms=*/false);
  const Index needed = RowsForCrossTerms(z.cols());
  if (diagonal.cost.exact || needed == 0 || z.rows() < needed) {
    return diagonal.cost;
  }
  const Candidate full = Fit(z, predicted, costs, /*cross_terms=*/true);
  return full.criterion < diagonal.criterion ? full.cost : diagonal.cost;
}

Index RowsForCrossTerms(Index size) {
  const Index unknowns = (size + 1) * (size + 2) / 2;
  return unknowns > kMaxProducts ? 0 : unknowns + unknowns / 2 + 10;
}

}  // namespace nlq
