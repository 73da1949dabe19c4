// The two loops in which a network spends its time. They work in float32, on
// the widest vector instructions that the processor has.
#pragma once

#include <cstddef>

namespace nlq {

inline constexpr int kRowBlock = 32;

// Entry (i, j) lies at data[i * row_stride + j * column_stride].
struct StridedFloats {
  const float* data;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
};

// c += a b, for column-major a (rows x depth) and c (rows x columns). `rows` is
// a multiple of kRowBlock.
void MultiplyAdd(const float* a, StridedFloats b, float* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns);

enum class Activation {
  kTanh,  // Bounded, as a policy's features should be.
  kSilu,  // x / (1 + exp(-x)), which fits products and powers better.
};

// Replaces each of `count` values, a multiple of kRowBlock, and gives the
// function's derivative there.
void Activate(Activation activation, float* values, float* derivatives,
              ptrdiff_t count);

}  // namespace nlq
