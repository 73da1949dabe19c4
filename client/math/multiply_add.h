// The inner loop of the learner's matrix products. It runs on the widest vector
// instructions that the processor has, which Eigen can't choose at run time.
#pragma once

#include <cstddef>

namespace nlq {

// Entry (i, j) lies at data[i * row_stride + j * column_stride].
template <typename Number>
struct Strided {
  const Number* data;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
};

// c += a b, for column-major a (rows x depth) and c (rows x columns). `rows` is
// a multiple of two vectors, as 32 always is.
void MultiplyAdd(const float* a, Strided<float> b, float* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns);
void MultiplyAdd(const double* a, Strided<double> b, double* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns);

}  // namespace nlq
