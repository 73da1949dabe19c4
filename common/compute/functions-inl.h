// Elementary functions on vectors. Highway includes this once for each
// instruction set, hence the unusual guard.
#if defined(NLQ_FUNCTIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NLQ_FUNCTIONS_INL_H_
#undef NLQ_FUNCTIONS_INL_H_
#else
#define NLQ_FUNCTIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr int kWidth = hn::MaxLanes(kTag);

struct SineCosine {
  Vector sine, cosine;
};

#undef NLQ_SLEEF
// SLEEF's plain functions pick an algorithm for the whole vector, which lets
// one lane change another's rounding. The "finz" ones don't.
#if HWY_TARGET == HWY_AVX3
#define NLQ_SLEEF(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif HWY_TARGET == HWY_AVX2
#define NLQ_SLEEF(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#endif

#undef NLQ_UNARY
#undef NLQ_BINARY
#ifdef NLQ_SLEEF
// sleef.h hides these unless the whole file is built for the instruction set.
using Raw = decltype(Vector::raw);
#define NLQ_UNARY(Name, name, accuracy)          \
  extern "C" Raw NLQ_SLEEF(name, accuracy)(Raw); \
  HWY_INLINE Vector Name(Vector a) {             \
    return {NLQ_SLEEF(name, accuracy)(a.raw)};   \
  }
#define NLQ_BINARY(Name, name, accuracy)              \
  extern "C" Raw NLQ_SLEEF(name, accuracy)(Raw, Raw); \
  HWY_INLINE Vector Name(Vector a, Vector b) {        \
    return {NLQ_SLEEF(name, accuracy)(a.raw, b.raw)}; \
  }
#else
template <typename Function>
HWY_INLINE Vector LaneByLane(Vector a, Vector b, Function function) {
  double left[kWidth], right[kWidth];
  hn::StoreU(a, kTag, left);
  hn::StoreU(b, kTag, right);
  for (int i = 0; i < kWidth; ++i) left[i] = function(left[i], right[i]);
  return hn::LoadU(kTag, left);
}
#define NLQ_UNARY(Name, name, accuracy)                                     \
  HWY_INLINE Vector Name(Vector a) {                                        \
    return LaneByLane(a, a, [](double x, double) { return std::name(x); }); \
  }
#define NLQ_BINARY(Name, name, accuracy)                                   \
  HWY_INLINE Vector Name(Vector a, Vector b) {                             \
    return LaneByLane(a, b,                                                \
                      [](double x, double y) { return std::name(x, y); }); \
  }
#endif

NLQ_UNARY(Tangent, tan, u35)
NLQ_UNARY(HyperbolicTangent, tanh, u35)
NLQ_UNARY(Exponential, exp, u10)
NLQ_UNARY(Logarithm, log, u35)
NLQ_UNARY(Arctangent, atan, u35)
NLQ_BINARY(Arctangent2, atan2, u35)
NLQ_BINARY(Power, pow, u10)

#ifdef NLQ_SLEEF
struct RawPair {
  Raw first, second;
};
extern "C" RawPair NLQ_SLEEF(sincos, u35)(Raw);
HWY_INLINE SineCosine SineAndCosine(Vector a) {
  const RawPair pair = NLQ_SLEEF(sincos, u35)(a.raw);
  return {{pair.first}, {pair.second}};
}
#else
NLQ_UNARY(Sine, sin, u35)
NLQ_UNARY(Cosine, cos, u35)
HWY_INLINE SineCosine SineAndCosine(Vector a) { return {Sine(a), Cosine(a)}; }
#endif

HWY_INLINE Vector Gate(Vector a, Vector b) {
  return hn::IfThenZeroElse(hn::Eq(a, hn::Zero(kTag)), hn::Mul(a, b));
}

// Unlike the processor's own, these two pass NaN on from either side.
HWY_INLINE Vector Minimum(Vector a, Vector b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
}
HWY_INLINE Vector Maximum(Vector a, Vector b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
