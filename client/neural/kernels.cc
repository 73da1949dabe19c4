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

Floats Logistic(Floats x) {
  const Floats one = hn::Set(kFloats, 1);
  const Floats most = hn::Set(kFloats, 30);
  return one /
         (one + hn::Exp(kFloats, hn::Clamp(hn::Neg(x), hn::Neg(most), most)));
}

}  // namespace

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

HWY_EXPORT(Activate);

void Activate(Activation activation, float* values, float* derivatives,
              ptrdiff_t count) {
  HWY_DYNAMIC_DISPATCH(Activate)(activation, values, derivatives, count);
}

}  // namespace nlq
#endif
