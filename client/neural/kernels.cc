#include "client/neural/kernels.h"

#include "common/compute/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "client/neural/kernels.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>
// This must come after it.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> kFloats;
constexpr ptrdiff_t kFloatWidth = hn::MaxLanes(kFloats);
using Floats = hn::Vec<decltype(kFloats)>;

// Two vectors of rows by kColumns columns stay in registers.
template <int kColumns>
void MultiplyColumns(const float* a, StridedFloats b, float* c, ptrdiff_t rows,
                     ptrdiff_t depth) {
  for (ptrdiff_t row = 0; row < rows; row += 2 * kFloatWidth) {
    Floats upper[kColumns];
    Floats lower[kColumns];
    for (int j = 0; j < kColumns; ++j) {
      upper[j] = hn::LoadU(kFloats, c + j * rows + row);
      lower[j] = hn::LoadU(kFloats, c + j * rows + row + kFloatWidth);
    }
    for (ptrdiff_t k = 0; k < depth; ++k) {
      const Floats top = hn::LoadU(kFloats, a + k * rows + row);
      const Floats bottom =
          hn::LoadU(kFloats, a + k * rows + row + kFloatWidth);
      for (int j = 0; j < kColumns; ++j) {
        const Floats weight =
            hn::Set(kFloats, b.data[k * b.row_stride + j * b.column_stride]);
        upper[j] = hn::MulAdd(top, weight, upper[j]);
        lower[j] = hn::MulAdd(bottom, weight, lower[j]);
      }
    }
    for (int j = 0; j < kColumns; ++j) {
      hn::StoreU(upper[j], kFloats, c + j * rows + row);
      hn::StoreU(lower[j], kFloats, c + j * rows + row + kFloatWidth);
    }
  }
}

Floats Logistic(Floats x) {
  const Floats one = hn::Set(kFloats, 1);
  const Floats most = hn::Set(kFloats, 30);
  return one /
         (one + hn::Exp(kFloats, hn::Clamp(hn::Neg(x), hn::Neg(most), most)));
}

}  // namespace

void MultiplyAdd(const float* a, StridedFloats b, float* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns) {
  for (ptrdiff_t j = 0; j < columns;) {
    const ptrdiff_t block = columns - j >= 4 ? 4 : 1;
    (block == 4 ? MultiplyColumns<4> : MultiplyColumns<1>)(a, b, c + j * rows,
                                                           rows, depth);
    b.data += block * b.column_stride;
    j += block;
  }
}

void Activate(Activation activation, float* values, float* derivatives,
              ptrdiff_t count) {
  const Floats one = hn::Set(kFloats, 1);
  for (ptrdiff_t i = 0; i < count; i += kFloatWidth) {
    const Floats x = hn::LoadU(kFloats, values + i);
    if (activation == Activation::kTanh) {
      const Floats logistic = Logistic(x + x);
      const Floats y = logistic + logistic - one;
      hn::StoreU(y, kFloats, values + i);
      hn::StoreU(hn::NegMulAdd(y, y, one), kFloats, derivatives + i);
    } else {
      const Floats logistic = Logistic(x);
      const Floats y = x * logistic;
      hn::StoreU(y, kFloats, values + i);
      hn::StoreU(hn::MulAdd(y, one - logistic, logistic), kFloats,
                 derivatives + i);
    }
  }
}

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlq {

HWY_EXPORT(MultiplyAdd);
HWY_EXPORT(Activate);

void MultiplyAdd(const float* a, StridedFloats b, float* c, ptrdiff_t rows,
                 ptrdiff_t depth, ptrdiff_t columns) {
  HWY_DYNAMIC_DISPATCH(MultiplyAdd)(a, b, c, rows, depth, columns);
}

void Activate(Activation activation, float* values, float* derivatives,
              ptrdiff_t count) {
  HWY_DYNAMIC_DISPATCH(Activate)(activation, values, derivatives, count);
}

}  // namespace nlq
#endif
