// Sines and cosines of a row. Most plants spend much of their time here, and a
// series on several vectors at once takes a third less than calls to SLEEF.
#if defined(NLQ_SINES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NLQ_SINES_INL_H_
#undef NLQ_SINES_INL_H_
#else
#define NLQ_SINES_INL_H_
#endif

#include <algorithm>
#include <array>

#include "common/compute/functions-inl.h"
#include "common/compute/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {

using WordTag = hn::RebindToUnsigned<Tag>;
using Words = hn::Vec<WordTag>;
inline constexpr WordTag kWordTag;

// Vectors that are worked on in turn, so that none waits for its last result.
inline constexpr int kGroup = std::min(kLanes / kWidth, 8);
// Larger angles need more digits of pi. So do all, without a fused
// multiply-add.
inline constexpr double kLargestSeriesAngle = HWY_NATIVE_FMA ? 1e9 : -1;

// The Taylor coefficients of x^first, x^(first + 2) and so on, in the sine or
// the cosine. `first` is 3 or 2.
template <int kTerms>
constexpr std::array<double, kTerms> TaylorSeries(int first) {
  std::array<double, kTerms> series;
  double factorial = 1;
  for (int k = 0, n = first; k < kTerms; ++k, n += 2) {
    factorial *= -n * (n - 1);
    series[k] = 1 / factorial;
  }
  return series;
}

template <size_t kTerms>
HWY_INLINE void Horner(const std::array<double, kTerms>& series,
                       const Vector (&x)[kGroup], Vector (&sum)[kGroup]) {
  for (Vector& one : sum) one = hn::Set(kTag, series.back());
#pragma GCC unroll 16
  for (size_t k = kTerms - 1; k > 0; --k) {
    for (int i = 0; i < kGroup; ++i) {
      sum[i] = hn::MulAdd(sum[i], x[i], hn::Set(kTag, series[k - 1]));
    }
  }
}

// Takes from x the nearest multiple of `share` times pi (Cody and Waite), and
// leaves that multiple in the low bits of `count`.
HWY_INLINE Vector Reduce(Vector x, double share, Words& count) {
  constexpr double kPi[] = {std::numbers::pi, 1.2246467991473532e-16,
                            -2.9947698097183397e-33};
  const Vector rounder = hn::Set(kTag, 0x1.8p52);
  const Vector shifted =
      hn::MulAdd(x, hn::Set(kTag, std::numbers::inv_pi / share), rounder);
  count = hn::BitCast(kWordTag, shifted);
  const Vector multiple = hn::Sub(shifted, rounder);
  for (const double part : kPi) {
    x = hn::NegMulAdd(multiple, hn::Set(kTag, share * part), x);
  }
  return x;
}

// Negates the lanes in which that bit of `count` is set.
template <int kBit>
HWY_INLINE Vector FlipBy(Words count, Vector x) {
  const Vector sign = hn::BitCast(kTag, hn::ShiftLeft<63 - kBit>(count));
  return hn::Xor(x, kBit == 0 ? sign : hn::And(sign, hn::SignBit(kTag)));
}

// False for NaN.
HWY_INLINE hn::Mask<Tag> IsWithin(const double* angles, double size) {
  return hn::Le(hn::Abs(hn::Load(kTag, angles)), hn::Set(kTag, size));
}

HWY_INLINE bool AllWithin(const double* angles, double size) {
  auto within = IsWithin(angles, size);
  for (int lane = kWidth; lane < kLanes; lane += kWidth) {
    within = hn::And(within, IsWithin(angles + lane, size));
  }
  return hn::AllTrue(kTag, within);
}

// Gives SLEEF the lanes that the series can't take, and no others.
HWY_INLINE void MendLargeAngles(const double* angles, double* sines,
                                double* cosines) {
  if (HWY_LIKELY(AllWithin(angles, kLargestSeriesAngle))) return;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const auto large = hn::Not(IsWithin(angles + lane, kLargestSeriesAngle));
    const SineCosine exact = SineAndCosine(hn::Load(kTag, angles + lane));
    hn::BlendedStore(exact.sine, large, kTag, sines + lane);
    if (cosines) hn::BlendedStore(exact.cosine, large, kTag, cosines + lane);
  }
}

template <bool kReduce>
HWY_INLINE void SineSeries(const double* angles, double* sines) {
  static constexpr auto kSine = TaylorSeries<10>(3);  // Enough up to pi / 2.
  const Vector one = hn::Set(kTag, 1.0);
  for (int lane = 0; lane < kLanes; lane += kGroup * kWidth) {
    Vector x[kGroup], square[kGroup], sum[kGroup];
    for (int i = 0; i < kGroup; ++i) {
      x[i] = hn::Load(kTag, angles + lane + i * kWidth);
      if constexpr (kReduce) {
        Words count;
        x[i] = Reduce(x[i], 1, count);
        x[i] = FlipBy<0>(count, x[i]);
      }
      square[i] = hn::Mul(x[i], x[i]);
    }
    Horner(kSine, square, sum);
    for (int i = 0; i < kGroup; ++i) {
      Vector sine = hn::MulAdd(hn::Mul(x[i], square[i]), sum[i], x[i]);
      // Rounding may pass 1.
      if constexpr (kReduce) sine = hn::Max(hn::Neg(one), hn::Min(one, sine));
      hn::Store(sine, kTag, sines + lane + i * kWidth);
    }
  }
}

template <bool kReduce>
HWY_INLINE void SineAndCosineSeries(const double* angles, double* sines,
                                    double* cosines) {
  static constexpr auto kSine = TaylorSeries<7>(3);  // Enough up to pi / 4.
  static constexpr auto kCosine = TaylorSeries<8>(2);
  const Words one = hn::Set(kWordTag, 1);
  for (int lane = 0; lane < kLanes; lane += kGroup * kWidth) {
    Vector x[kGroup], square[kGroup], odd[kGroup], even[kGroup];
    [[maybe_unused]] Words quadrant[kGroup];
    for (int i = 0; i < kGroup; ++i) {
      x[i] = hn::Load(kTag, angles + lane + i * kWidth);
      if constexpr (kReduce) x[i] = Reduce(x[i], 0.5, quadrant[i]);
      square[i] = hn::Mul(x[i], x[i]);
    }
    Horner(kSine, square, odd);
    for (int i = 0; i < kGroup; ++i) {
      odd[i] = hn::MulAdd(hn::Mul(x[i], square[i]), odd[i], x[i]);
    }
    Horner(kCosine, square, even);
    for (int i = 0; i < kGroup; ++i) {
      even[i] = hn::MulAdd(square[i], even[i], hn::Set(kTag, 1.0));
      Vector sine = odd[i];
      Vector cosine = even[i];
      if constexpr (kReduce) {
        const auto swap = hn::RebindMask(kTag, hn::TestBit(quadrant[i], one));
        sine = FlipBy<1>(quadrant[i], hn::IfThenElse(swap, even[i], odd[i]));
        cosine = FlipBy<1>(hn::Add(quadrant[i], one),
                           hn::IfThenElse(swap, odd[i], even[i]));
      }
      hn::Store(sine, kTag, sines + lane + i * kWidth);
      hn::Store(cosine, kTag, cosines + lane + i * kWidth);
    }
  }
}

// In these two, no row may overlap another. Reducing a small angle leaves it as
// it is, so a row of them may skip that with no change to any lane.
HWY_NOINLINE inline void Sines(const double* angles, double* sines) {
  if (AllWithin(angles, std::min(1.57, kLargestSeriesAngle))) {
    return SineSeries<false>(angles, sines);
  }
  SineSeries<true>(angles, sines);
  MendLargeAngles(angles, sines, nullptr);
}

HWY_NOINLINE inline void SinesAndCosines(const double* angles, double* sines,
                                         double* cosines) {
  if (AllWithin(angles, std::min(0.785, kLargestSeriesAngle))) {
    return SineAndCosineSeries<false>(angles, sines, cosines);
  }
  SineAndCosineSeries<true>(angles, sines, cosines);
  MendLargeAngles(angles, sines, cosines);
}

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
