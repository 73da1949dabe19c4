// The kernels that draw random numbers.
#if defined(NLQ_VARIATES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NLQ_VARIATES_INL_H_
#undef NLQ_VARIATES_INL_H_
#else
#define NLQ_VARIATES_INL_H_
#endif

#include <bit>
#include <utility>

#include "common/compute/kernels.h"
#include "common/compute/sines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {

struct alignas(64) WordRow {
  uint64_t lane[kLanes];
};

template <int kBits>
HWY_INLINE Words RotateLeft(Words x) {
#if HWY_TARGET == HWY_AVX2
  // It has no rotation, but can move whole bytes in one instruction.
  if constexpr (kBits % 8 == 0) {
    constexpr uint64_t kLow = std::rotl(uint64_t{0x0706050403020100}, kBits);
    alignas(16) constexpr uint64_t kBytes[] = {kLow, kLow + 0x0808080808080808};
    return hn::TableLookupBytes(x, hn::LoadDup128(kWordTag, kBytes));
  }
#endif
  return hn::RotateRight<64 - kBits>(x);
}

// Threefry-2x64 (Salmon and others, 2011). Random123 has it for one key at a
// time, which compilers don't turn into AVX2.
template <int kRounds>
class Threefry {
 public:
  HWY_INLINE explicit Threefry(const LaneKeys& keys) {
    constexpr uint64_t kParity = 0x1BD11BDAA9FC1A22;
    for (int lane = 0; lane < kLanes; ++lane) {
      key_[0].lane[lane] = keys.seed[lane];
      key_[1].lane[lane] = keys.stream[lane];
      key_[2].lane[lane] = keys.seed[lane] ^ keys.stream[lane] ^ kParity;
    }
  }

  HWY_INLINE void Encrypt(uint64_t first, uint64_t second,
                          WordRow (&out)[2]) const {
    for (int lane = 0; lane < kLanes; lane += kGroup * kWidth) {
      Words a[kGroup], b[kGroup];
      for (int i = 0; i < kGroup; ++i) {
        a[i] = hn::Set(kWordTag, first);
        b[i] = hn::Set(kWordTag, second);
      }
      Rounds<0>(lane, a, b);
      for (int i = 0; i < kGroup; ++i) {
        hn::Store(a[i], kWordTag, out[0].lane + lane + i * kWidth);
        hn::Store(b[i], kWordTag, out[1].lane + lane + i * kWidth);
      }
    }
  }

 private:
  template <int kRound>
  HWY_INLINE void Rounds(int lane, Words (&a)[kGroup],
                         Words (&b)[kGroup]) const {
    constexpr int kRotations[] = {16, 42, 12, 31, 16, 32, 24, 21};
    constexpr int kTurn = kRound / 4;
    for (int i = 0; kRound % 4 == 0 && i < kGroup; ++i) {
      const int at = lane + i * kWidth;
      a[i] = hn::Add(a[i], hn::Load(kWordTag, key_[kTurn % 3].lane + at));
      b[i] = hn::Add(hn::Add(b[i], hn::Set(kWordTag, kTurn)),
                     hn::Load(kWordTag, key_[(kTurn + 1) % 3].lane + at));
    }
    if constexpr (kRound < kRounds) {
      for (int i = 0; i < kGroup; ++i) {
        a[i] = hn::Add(a[i], b[i]);
        b[i] = hn::Xor(a[i], RotateLeft<kRotations[kRound % 8]>(b[i]));
      }
      Rounds<kRound + 1>(lane, a, b);
    }
  }

  WordRow key_[3];
};

// The top 52 bits, as a number strictly between 0 and 1.
HWY_INLINE Vector ToUnitInterval(const uint64_t* words) {
  const Vector fraction =
      hn::BitCast(kTag, hn::ShiftRight<12>(hn::Load(kWordTag, words)));
  return hn::Sub(hn::Or(fraction, hn::Set(kTag, 1.0)),
                 hn::Set(kTag, 1 - 0x1p-53));
}

HWY_INLINE Vector ToSigned(const uint64_t* words) {
  return hn::MulSub(hn::Set(kTag, 2.0), ToUnitInterval(words),
                    hn::Set(kTag, 1.0));
}

// Box and Muller's transform.
HWY_INLINE void ToNormals(const WordRow (&bits)[2], Row& first, Row& second) {
  Row angles;
  for (int i = 0; i < kLanes; i += kWidth) {
    hn::Store(
        hn::Mul(ToSigned(bits[1].lane + i), hn::Set(kTag, std::numbers::pi)),
        kTag, angles.lane + i);
  }
  SineAndCosineSeries<true>(angles.lane, second.lane, first.lane);
  for (int i = 0; i < kLanes; i += kWidth) {
    const Vector radius = hn::Sqrt(hn::Mul(
        hn::Set(kTag, -2.0), hn::Log(kTag, ToUnitInterval(bits[0].lane + i))));
    for (Row* row : {&first, &second}) {
      hn::Store(hn::Mul(radius, hn::Load(kTag, row->lane + i)), kTag,
                row->lane + i);
    }
  }
}

inline void Draw(Variate variate, const LaneKeys& keys, uint64_t counter,
                 std::span<Row> rows) {
  const Threefry<20> threefry(keys);
  WordRow bits[2];
  Row spare;
  for (size_t row = 0; row < rows.size(); row += 2) {
    threefry.Encrypt(counter, row / 2, bits);
    Row& next = row + 1 < rows.size() ? rows[row + 1] : spare;
    if (variate == Variate::kNormal) {
      ToNormals(bits, rows[row], next);
      continue;
    }
    for (int i = 0; i < kLanes; i += kWidth) {
      hn::Store(ToSigned(bits[0].lane + i), kTag, rows[row].lane + i);
      hn::Store(ToSigned(bits[1].lane + i), kTag, next.lane + i);
    }
  }
}

// A direction needs no more than single precision, in which a vector holds
// twice as many numbers.
using FloatTag = hn::CappedTag<float, 2 * kWidth>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloatTag;

// The top 23 bits of each half of the words, strictly between 0 and 1.
HWY_INLINE Floats ToUnitFloats(const uint32_t* halves) {
  const Floats fraction = hn::BitCast(
      kFloatTag,
      hn::ShiftRight<9>(hn::Load(hn::RebindToUnsigned<FloatTag>(), halves)));
  return hn::Sub(hn::Or(fraction, hn::Set(kFloatTag, 1.0F)),
                 hn::Set(kFloatTag, 1 - 0x1p-24F));
}

// The sine over x, or the cosine, as TaylorSeries has them. For up to pi / 2.
template <int kFirst>
HWY_INLINE Floats ShortSeries(Floats square) {
  static constexpr auto kSeries = TaylorSeries<8 - kFirst>(kFirst);
  Floats sum = hn::Set(kFloatTag, static_cast<float>(kSeries.back()));
  for (size_t k = kSeries.size() - 1; k > 0; --k) {
    sum = hn::MulAdd(sum, square,
                     hn::Set(kFloatTag, static_cast<float>(kSeries[k - 1])));
  }
  return hn::MulAdd(sum, square, hn::Set(kFloatTag, 1.0F));
}

// Four normals for each lane, up to a common factor: a pair from the low halves
// of its words, and a pair from the high halves.
HWY_INLINE void ToShortNormals(const WordRow (&bits)[2], Row* (&rows)[4]) {
  constexpr hn::Rebind<float, Tag> kNarrow;
  alignas(64) uint32_t halves[2][2 * kLanes];
  for (int word = 0; word < 2; ++word) {
    for (int lane = 0; lane < kLanes; ++lane) {
      halves[word][lane] = static_cast<uint32_t>(bits[word].lane[lane]);
      halves[word][kLanes + lane] = bits[word].lane[lane] >> 32;
    }
  }
  alignas(64) float normals[2][2 * kLanes];
  for (size_t i = 0; i < 2 * kLanes; i += hn::Lanes(kFloatTag)) {
    const Floats radius =
        hn::Sqrt(hn::Neg(hn::Log(kFloatTag, ToUnitFloats(halves[0] + i))));
    // Of half the angle, for which a short series will do.
    const Floats x =
        hn::Mul(hn::Sub(ToUnitFloats(halves[1] + i), hn::Set(kFloatTag, 0.5F)),
                hn::Set(kFloatTag, std::numbers::pi_v<float>));
    const Floats sine = hn::Mul(x, ShortSeries<3>(hn::Mul(x, x)));
    const Floats cosine = ShortSeries<2>(hn::Mul(x, x));
    const Floats twice = hn::Mul(hn::Add(radius, radius), sine);
    hn::Store(hn::NegMulAdd(twice, sine, radius), kFloatTag, normals[0] + i);
    hn::Store(hn::Mul(twice, cosine), kFloatTag, normals[1] + i);
  }
  for (int k = 0; k < 4; ++k) {
    const float* from = normals[k % 2] + k / 2 * kLanes;
    for (int i = 0; i < kLanes; i += kWidth) {
      hn::Store(hn::PromoteTo(kTag, hn::Load(kNarrow, from + i)), kTag,
                rows[k]->lane + i);
    }
  }
}

inline void DrawOnSphere(const LaneKeys& keys, std::span<const double> centre,
                         double radius, Row* rows) {
  const Threefry<13> threefry(keys);  // Enough to pass BigCrush.
  WordRow bits[2];
  Row spare;
  Row scale = {};
  for (size_t first = 0; first < centre.size(); first += 4) {
    const size_t count = std::min<size_t>(4, centre.size() - first);
    Row* four[4] = {&spare, &spare, &spare, &spare};
    for (size_t k = 0; k < count; ++k) four[k] = rows + first + k;
    threefry.Encrypt(0, first / 4, bits);
    ToShortNormals(bits, four);
    for (size_t k = 0; k < count; ++k) {
      for (int i = 0; i < kLanes; i += kWidth) {
        const Vector x = hn::Load(kTag, four[k]->lane + i);
        hn::Store(hn::MulAdd(x, x, hn::Load(kTag, scale.lane + i)), kTag,
                  scale.lane + i);
      }
    }
  }
  for (double& lane : scale.lane) lane = radius / std::sqrt(lane);
  for (size_t row = 0; row < centre.size(); ++row) {
    const Vector middle = hn::Set(kTag, centre[row]);
    for (int i = 0; i < kLanes; i += kWidth) {
      hn::Store(hn::MulAdd(hn::Load(kTag, rows[row].lane + i),
                           hn::Load(kTag, scale.lane + i), middle),
                kTag, rows[row].lane + i);
    }
  }
}

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
