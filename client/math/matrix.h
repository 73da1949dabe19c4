// Dense linear algebra for the learner. Decompositions are slow to compile, so
// each is behind a plain function.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

namespace nlq {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Eigen::Index;

// From and to a flat array that holds a matrix row by row.
Matrix FromRows(std::span<const double> values, Index columns);
std::vector<double> ToRows(const Matrix& matrix);
Vector ToVector(std::span<const double> values);

// Standard normal, and uniform on (-1, 1). More rows extend a single column.
Matrix Normals(Index rows, Index columns, uint64_t seed);
Matrix Uniforms(Index rows, Index columns, uint64_t seed);

// The indices 0 to count - 1.
std::vector<int> Range(Index count);
// The indices of `values`, none of them NaN, from the largest value down.
std::vector<int> LargestFirst(const Vector& values);

// These rows of `matrix`.
Matrix Pick(const Matrix& matrix, const std::vector<int>& rows);
Matrix Beside(const Matrix& left, const Matrix& right);
Matrix Above(const Matrix& top, const Matrix& bottom);
// Each row of `rows`, less `origin`.
Matrix Deviations(const Matrix& rows, std::span<const double> origin);
// The root mean square of each column.
Vector ColumnRms(const Matrix& matrix);

// An argument that refers to a matrix, a block or a transpose where it lies,
// and holds the value of any other expression.
class Operand {
  Matrix value_;

 public:
  using View = Eigen::Map<const Matrix, 0,
                          Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

  template <typename Expression>
  Operand(const Eigen::MatrixBase<Expression>& matrix)
      : view(Of(matrix.derived())) {}
  Operand(const Operand&) = delete;

  const View view;

 private:
  template <typename Expression>
  View Of(const Expression& matrix) {
    if constexpr ((Expression::Flags & Eigen::DirectAccessBit) != 0) {
      return {matrix.data(),
              matrix.rows(),
              matrix.cols(),
              {matrix.colStride(), matrix.rowStride()}};
    } else {
      return Of(value_ = matrix);
    }
  }
};

// These three are several times as fast as Eigen's portable code, and their
// results don't depend on the number of cores.
//
// a b.
Matrix Product(const Operand& a, const Operand& b);
// a' a.
Matrix Gram(const Operand& a);
// Adds to each column of `states`, in turn, `a` times the one before.
void Propagate(const Matrix& a, Matrix& states);

// The x with a x = b, for a square a. Not finite if a is singular.
Matrix Solve(const Matrix& a, const Matrix& b);

// The x that makes a x nearest to b, and is 0 in directions that `a` lacks.
Matrix LeastSquares(const Matrix& a, const Matrix& b);

// The largest modulus of an eigenvalue: 0 if `a` is empty, and infinite if it
// isn't finite.
double SpectralRadius(const Matrix& a);

// The eigenvalues of a symmetric s, ascending, and a column for each.
struct Spectrum {
  Vector values;
  Matrix vectors;
};
Spectrum SymmetricSpectrum(const Matrix& s);

// These take a symmetric s, and work on it scaled to a unit diagonal, so that
// units don't matter. Directions in which it is then below `cutoff` are null.
//
// An F with F F' = s, negative directions left out.
Matrix SquareRoot(const Matrix& s);
// A W with W' s W = I, and a column for each direction that isn't null.
Matrix InverseRoot(const Matrix& s, double cutoff);

}  // namespace nlq
