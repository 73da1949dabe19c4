#include "client/math/multiply_add.h"

#include "common/compute/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "client/math/multiply_add.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// kVectors of rows by kColumns columns stay in registers. Returns the first row
// that is left over.
template <int kVectors, int kColumns, typename Number>
ptrdiff_t MultiplyBlocks(const Number* a, Strided<Number> b, Number* c,
                         ptrdiff_t row, ptrdiff_t rows, ptrdiff_t depth) {
  constexpr hn::CappedTag<Number, 64 / sizeof(Number)> kTag;
  constexpr ptrdiff_t kWidth = hn::MaxLanes(kTag);
  for (; row + kVectors * kWidth <= rows; row += kVectors * kWidth) {
    hn::Vec<decltype(kTag)> sums[kColumns][kVectors];
    for (int j = 0; j < kColumns; ++j) {
      for (int i = 0; i < kVectors; ++i)
        sums[j][i] = hn::LoadU(kTag, c + j * rows + row + i * kWidth);
    }
    for (ptrdiff_t k = 0; k < depth; ++k) {
      for (int j = 0; j < kColumns; ++j) {
        const auto weight =
            hn::Set(kTag, b.data[k * b.row_stride + j * b.column_stride]);
        for (int i = 0; i < kVectors; ++i) {
          sums[j][i] =
              hn::MulAdd(hn::LoadU(kTag, a + k * rows + row + i * kWidth),
                         weight, sums[j][i]);
        }
      }
    }
    for (int j = 0; j < kColumns; ++j) {
      for (int i = 0; i < kVectors; ++i)
        hn::StoreU(sums[j][i], kTag, c + j * rows + row + i * kWidth);
    }
  }
  return row;
}

template <typename Number>
HWY_INLINE void Multiply(const Number* a, Strided<Number> b, Number* c,
                         ptrdiff_t rows, ptrdiff_t depth, ptrdiff_t columns) {
  for (; columns >= 4;
       columns -= 4, c += 4 * rows, b.data += 4 * b.column_stride)
    MultiplyBlocks<2, 4>(a, b, c, 0, rows, depth);
  for (; columns > 0; --columns, c += rows, b.data += b.column_stride) {
    // With few sums at once, each would wait for its last result.
    ptrdiff_t row = MultiplyBlocks<6, 1>(a, b, c, 0, rows, depth);
    row = MultiplyBlocks<4, 1>(a, b, c, row, rows, depth);
    MultiplyBlocks<2, 1>(a, b, c, row, rows, depth);
  }
}

}  // namespace

void MultiplyFloats(const float* a, Strided<float> b, float* c, ptrdiff_t rows,
                    ptrdiff_t depth, ptrdiff_t columns) {
  Multiply(a, b, c, rows, depth, columns);
}

void MultiplyDoubles(const double* a, Strided<double> b, double* c,
                     ptrdiff_t rows, ptrdiff_t depth, ptrdiff_t columns) {
  Multiply(a, b, c, rows, depth, columns);
}

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlq {

HWY_EXPORT(MultiplyFloats);
HWY_EXPORT(MultiplyDoubles);

void MultiplyAdd(const float* a, Strided<float> b, float* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns) {
  HWY_DYNAMIC_DISPATCH(MultiplyFloats)(a, b, c, rows, depth, columns);
}

void MultiplyAdd(const double* a, Strided<double> b, double* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns) {
  HWY_DYNAMIC_DISPATCH(MultiplyDoubles)(a, b, c, rows, depth, columns);
}

}  // namespace nlq
#endif
