#include "client/math/matrix.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "client/math/interruption.h"
#include "common/random.h"

namespace nlq {
namespace {

using RowMajor =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// V diag(values)^power, with rows scaled to match, for the eigenvalues of the
// equilibrated `s` that are above `cutoff`.
Matrix Root(const Matrix& s, double power, double cutoff) {
  if (s.size() == 0 || !s.allFinite()) return Matrix::Zero(s.rows(), 0);
  const Vector size = s.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector inverse = (size.array() > 0).select(size.cwiseInverse(), 0);
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(
      Matrix(inverse.asDiagonal() * s * inverse.asDiagonal()));
  const Index kept = (eigen.eigenvalues().array() > cutoff).count();
  const Vector roots = eigen.eigenvalues().tail(kept).array().pow(power);
  return (power > 0 ? size : inverse).asDiagonal() *
         eigen.eigenvectors().rightCols(kept) * roots.asDiagonal();
}

}  // namespace

Matrix FromRows(std::span<const double> values, Index columns) {
  return Eigen::Map<const RowMajor>(values.data(), std::ssize(values) / columns,
                                    columns);
}

std::vector<double> ToRows(const Matrix& matrix) {
  std::vector<double> values(matrix.size());
  Eigen::Map<RowMajor>(values.data(), matrix.rows(), matrix.cols()) = matrix;
  return values;
}

Vector ToVector(std::span<const double> values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

Matrix Normals(Index rows, Index columns, uint64_t seed) {
  Matrix values(rows, columns);
  FillNormal(seed, {values.data(), static_cast<size_t>(values.size())});
  return values;
}

Matrix Uniforms(Index rows, Index columns, uint64_t seed) {
  Matrix values(rows, columns);
  FillUniform(seed, {values.data(), static_cast<size_t>(values.size())});
  return values;
}

std::vector<int> Range(Index count) {
  std::vector<int> range(count);
  std::iota(range.begin(), range.end(), 0);
  return range;
}

std::vector<int> LargestFirst(const Vector& values) {
  std::vector<int> order = Range(values.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](int i) { return values[i]; });
  return order;
}

Matrix Pick(const Matrix& matrix, const std::vector<int>& rows) {
  return matrix(rows, Eigen::indexing::all);
}

Matrix Beside(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

Matrix Above(const Matrix& top, const Matrix& bottom) {
  if (top.rows() == 0) return bottom;
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

Matrix Deviations(const Matrix& rows, std::span<const double> origin) {
  return rows.rowwise() - ToVector(origin).transpose();
}

Vector ColumnRms(const Matrix& matrix) {
  return matrix.colwise().norm() /
         std::sqrt(std::max(1.0, static_cast<double>(matrix.rows())));
}

Matrix Solve(const Matrix& a, const Matrix& b) {
  PollInterruption();
  return a.partialPivLu().solve(b);
}

Matrix LeastSquares(const Matrix& a, const Matrix& b) {
  const Matrix root = InverseRoot(Gram(a), 1e-10);
  return Product(root, Product(root.transpose(), Product(a.transpose(), b)));
}

double SpectralRadius(const Matrix& a) {
  PollInterruption();
  if (a.size() == 0) return 0;
  if (!a.allFinite()) return std::numeric_limits<double>::infinity();
  // The solver walks along rows, which at a size like 256 share a cache set.
  Matrix padded = Matrix::Zero(a.rows() | 1, a.rows() | 1);
  padded.topLeftCorner(a.rows(), a.rows()) = a;
  return Eigen::EigenSolver<Matrix>(padded, /*computeEigenvectors=*/false)
      .eigenvalues()
      .cwiseAbs()
      .maxCoeff();
}

Spectrum SymmetricSpectrum(const Matrix& s) {
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(s);
  return {eigen.eigenvalues(), eigen.eigenvectors()};
}

Matrix SquareRoot(const Matrix& s) { return Root(s, 0.5, 0); }

Matrix InverseRoot(const Matrix& s, double cutoff) {
  return Root(s, -0.5, cutoff);
}

}  // namespace nlq
