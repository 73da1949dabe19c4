// The products that matrix.h declares.
#include <algorithm>

#include "client/math/interruption.h"
#include "client/math/matrix.h"
#include "client/math/multiply_add.h"
#include "common/compute/flush_denormals.h"
#include "common/compute/kernels.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// A task works out one block of a product, with a panel of the left factor that
// stays in cache.
constexpr Index kBlockRows = 32;
constexpr Index kBlockColumns = 256;
constexpr Index kPanelDepth = 128;
constexpr Index kMultiplyAddsWorthPolling = 1 << 14;
constexpr Index kMultiplyAddsWorthSharing = 1 << 21;

Index DivideUp(Index count, Index size) { return (count + size - 1) / size; }

// As MultiplyAdd needs them.
Index PaddedRows(Index rows) {
  const Index multiple = 2 * Index{VectorWidth()};
  return DivideUp(rows, multiple) * multiple;
}

// Copies so many columns of `a` to the top left of `panel`.
void Pack(const Operand::View& a, Index first, Index columns, Matrix& panel) {
  // This many rows fill a cache line of the panel, and few enough of a
  // transpose.
  constexpr Index kRun = 8;
  const Index stride = a.innerStride();
  for (Index i = 0; i < a.rows(); i += kRun) {
    const Index run = std::min(kRun, a.rows() - i);
    for (Index k = 0; k < columns; ++k) {
      const double* from = &a.coeffRef(i, first + k);
      double* to = &panel(i, k);
      if (run == kRun) {
        for (Index row = 0; row < kRun; ++row) to[row] = from[row * stride];
      } else {
        for (Index row = 0; row < run; ++row) to[row] = from[row * stride];
      }
    }
  }
}

Matrix MultiplyBlock(const Operand::View& a, Strided<double> b, Index columns) {
  const FlushDenormals flush;
  const Index rows = PaddedRows(a.rows());
  Matrix panel(rows, std::min(kPanelDepth, a.cols()));
  if (rows > a.rows()) panel.setZero();
  Matrix block = Matrix::Zero(rows, columns);
  for (Index first = 0; first < a.cols(); first += kPanelDepth) {
    const Index depth = std::min(kPanelDepth, a.cols() - first);
    Pack(a, first, depth, panel);
    MultiplyAdd(panel.data(),
                {b.data + first * b.row_stride, b.row_stride, b.column_stride},
                block.data(), rows, depth, columns);
  }
  return block;
}

// With `lower`, most of what lies above the diagonal is left unset.
Matrix Multiply(const Operand::View& a, const Operand::View& b, bool lower) {
  const Index work = a.size() * b.cols();
  if (work >= kMultiplyAddsWorthPolling) PollInterruption();
  if (work == 0) return Matrix::Zero(a.rows(), b.cols());
  Matrix product(a.rows(), b.cols());
  const Index down = DivideUp(a.rows(), kBlockRows);
  const auto work_out = [&](int task) {
    const Index i = task % down * kBlockRows;
    const Index j = task / down * kBlockColumns;
    const Index rows = std::min(kBlockRows, a.rows() - i);
    const Index columns =
        std::min(kBlockColumns, (lower ? i + rows : b.cols()) - j);
    if (columns <= 0) return;
    const Operand::View left(&a.coeffRef(i, 0), rows, a.cols(),
                             {a.outerStride(), a.innerStride()});
    product.block(i, j, rows, columns) =
        MultiplyBlock(left,
                      {&b.coeffRef(0, j), b.innerStride(), b.outerStride()},
                      columns)
            .topRows(rows);
  };
  const auto tasks = static_cast<int>(down * DivideUp(b.cols(), kBlockColumns));
  if (work >= kMultiplyAddsWorthSharing) {
    ParallelFor(tasks, work_out);
  } else {
    for (int task = 0; task < tasks; ++task) work_out(task);
  }
  return product;
}

Operand::View Transposed(const Operand::View& a) {
  return {a.data(), a.cols(), a.rows(), {a.innerStride(), a.outerStride()}};
}

}  // namespace

Matrix Product(const Operand& a, const Operand& b) {
  // So few rows would be mostly padding.
  if (a.view.rows() < std::min(kBlockRows / 4, b.view.cols())) {
    return Multiply(Transposed(b.view), Transposed(a.view), false).transpose();
  }
  return Multiply(a.view, b.view, false);
}

Matrix Gram(const Operand& a) {
  return Multiply(Transposed(a.view), a.view, /*lower=*/true)
      .selfadjointView<Eigen::Lower>();
}

void Propagate(const Matrix& a, Matrix& states) {
  const Index order = a.rows();
  const Index rows = PaddedRows(order);
  const auto padded = [&](const Matrix& matrix) {
    Matrix taller = Matrix::Zero(rows, matrix.cols());
    taller.topRows(order) = matrix;
    return taller;
  };
  const Matrix step = padded(a);
  Matrix path = padded(states);
  for (Index t = 1; t < path.cols(); ++t) {
    MultiplyAdd(step.data(), {path.col(t - 1).data(), 1, 0}, path.col(t).data(),
                rows, order, 1);
  }
  states = path.topRows(order);
}

}  // namespace nlq
