#include "common/compute/kernels.h"

#include <Random123/threefry.h>

#include <bit>

#include "common/compute/program.h"

// AVX-512, AVX2 and plain arithmetic cover x86-64.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/compute/kernels.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "common/compute/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {
namespace {

using Banks = const Row* const*;

HWY_INLINE double* Locate(Banks banks, Place place) {
  auto* bytes = reinterpret_cast<char*>(const_cast<Row*>(banks[place.bank]));
  return reinterpret_cast<double*>(bytes + place.offset);
}

template <typename Function, typename... Operands>
HWY_INLINE void Map(double* HWY_RESTRICT out, Function function,
                    const Operands* HWY_RESTRICT... in) {
  for (int i = 0; i < kLanes; i += kWidth) {
    hn::Store(function(hn::Load(kTag, in + i)...), kTag, out + i);
  }
}

// A product keeps kRows x kSpan sums in registers: 24 of AVX-512's 32, or 12 of
// the 16 that the others have.
constexpr int kSpan = 4;
constexpr int kMostRows = kWidth == 8 ? 6 : 3;

template <int kRows, bool kPerLane>
HWY_INLINE void MultiplyRows(const ProductInstruction& product, Banks banks,
                             size_t first_row) {
  const size_t columns = product.operand.size();
  const size_t first = first_row * columns;
  for (int lane = 0; lane < kLanes; lane += kSpan * kWidth) {
    Vector sums[kRows][kSpan];
    for (auto& row : sums) {
      for (Vector& sum : row) sum = hn::Zero(kTag);
    }
    for (size_t column = 0; column < columns; ++column) {
      const double* operand = Locate(banks, product.operand[column]) + lane;
      for (int row = 0; row < kRows; ++row) {
        const size_t entry = first + row * columns + column;
        for (int k = 0, i = 0; k < kSpan; ++k, i += kWidth) {
          Vector weight;
          if constexpr (kPerLane) {
            const Row* matrix = banks[kFirstInputBank + *product.bank];
            weight = hn::Load(kTag, matrix[entry].lane + lane + i);
          } else {
            weight = hn::Set(kTag, product.matrix[entry]);
          }
          sums[row][k] =
              hn::MulAdd(weight, hn::Load(kTag, operand + i), sums[row][k]);
        }
      }
    }
    for (int row = 0; row < kRows; ++row) {
      double* out = Locate(banks, product.out[first_row + row]) + lane;
      for (int k = 0, i = 0; k < kSpan; ++k, i += kWidth) {
        hn::Store(sums[row][k], kTag, out + i);
      }
    }
  }
}

template <int kRows, bool kPerLane>
void Multiply(const ProductInstruction& product, Banks banks, size_t row = 0) {
  for (; row + kRows <= product.out.size(); row += kRows) {
    MultiplyRows<kRows, kPerLane>(product, banks, row);
  }
  if constexpr (kRows > 1) {
    if (row < product.out.size()) {
      Multiply<kRows - 1, kPerLane>(product, banks, row);
    }
  }
}

// The top 52 bits, as a number strictly between 0 and 1.
HWY_INLINE double ToUnitInterval(uint64_t bits) {
  constexpr uint64_t kOne = std::bit_cast<uint64_t>(1.0);
  return std::bit_cast<double>(kOne | bits >> 12) - (1 - 0x1p-53);
}

HWY_INLINE void DrawUnitPair(const LaneKeys& keys, uint64_t counter,
                             uint64_t pair, Row& first, Row& second) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const threefry2x64_ctr_t bits =
        threefry2x64_R(threefry2x64_rounds, {{counter, pair}},
                       {{keys.seed[lane], keys.stream[lane]}});
    first.lane[lane] = ToUnitInterval(bits.v[0]);
    second.lane[lane] = ToUnitInterval(bits.v[1]);
  }
}

}  // namespace

#undef NLQ_MAP
#define NLQ_MAP(code, expression, ...)                                     \
  case code:                                                               \
    Map(                                                                   \
        Locate(banks, step.out),                                           \
        [](auto... operands) HWY_ATTR { return expression(operands...); }, \
        __VA_ARGS__);                                                      \
    break;

void Execute(const Program& program, Banks banks) {
  const ProductInstruction* product = program.products.data();
  for (const Instruction& step : program.instructions) {
    const double* a = Locate(banks, step.a);
    const double* b = Locate(banks, step.b);
    switch (step.code) {
      NLQ_MAP(kCopy, Vector, a)
      NLQ_MAP(CodeOf(Op::kNeg), hn::Neg, a)
      NLQ_MAP(CodeOf(Op::kAbs), hn::Abs, a)
      NLQ_MAP(CodeOf(Op::kSign), Signum, a)
      NLQ_MAP(CodeOf(Op::kSqrt), hn::Sqrt, a)
      NLQ_MAP(CodeOf(Op::kSin), Sine, a)
      NLQ_MAP(CodeOf(Op::kCos), Cosine, a)
      NLQ_MAP(CodeOf(Op::kTan), Tangent, a)
      NLQ_MAP(CodeOf(Op::kTanh), HyperbolicTangent, a)
      NLQ_MAP(CodeOf(Op::kExp), Exponential, a)
      NLQ_MAP(CodeOf(Op::kLog), Logarithm, a)
      NLQ_MAP(CodeOf(Op::kAtan), Arctangent, a)
      NLQ_MAP(CodeOf(Op::kAdd), hn::Add, a, b)
      NLQ_MAP(CodeOf(Op::kSub), hn::Sub, a, b)
      NLQ_MAP(CodeOf(Op::kMul), hn::Mul, a, b)
      NLQ_MAP(CodeOf(Op::kDiv), hn::Div, a, b)
      NLQ_MAP(CodeOf(Op::kPow), Power, a, b)
      NLQ_MAP(CodeOf(Op::kAtan2), Arctangent2, a, b)
      NLQ_MAP(CodeOf(Op::kMin), Minimum, a, b)
      NLQ_MAP(CodeOf(Op::kMax), Maximum, a, b)
      NLQ_MAP(kMulAdd, hn::MulAdd, a, b, Locate(banks, step.c))
      NLQ_MAP(kMulSub, hn::MulSub, a, b, Locate(banks, step.c))
      NLQ_MAP(kNegMulAdd, hn::NegMulAdd, a, b, Locate(banks, step.c))
      case kSinCos:
        for (int i = 0; i < kLanes; i += kWidth) {
          const SineCosine both = SineAndCosine(hn::Load(kTag, a + i));
          hn::Store(both.sine, kTag, Locate(banks, step.out) + i);
          hn::Store(both.cosine, kTag, Locate(banks, step.c) + i);
        }
        break;
      default:  // kProduct
        if (product->bank) {
          Multiply<kMostRows / 2 + 1, true>(*product, banks);
        } else {
          Multiply<kMostRows, false>(*product, banks);
        }
        ++product;
    }
  }
}

void Draw(Variate variate, const LaneKeys& keys, uint64_t counter,
          std::span<Row> rows) {
  const Vector one = hn::Set(kTag, 1.0);
  const Vector two = hn::Set(kTag, 2.0);
  Row first, second, spare;
  for (size_t row = 0; row < rows.size(); row += 2) {
    DrawUnitPair(keys, counter, row / 2, first, second);
    Row& next = row + 1 < rows.size() ? rows[row + 1] : spare;
    for (int i = 0; i < kLanes; i += kWidth) {
      Vector a = hn::Load(kTag, first.lane + i);
      Vector b = hn::MulSub(two, hn::Load(kTag, second.lane + i), one);
      if (variate == Variate::kNormal) {  // Box and Muller's transform.
        const Vector radius = hn::Sqrt(hn::Mul(hn::Neg(two), Logarithm(a)));
        const SineCosine turn =
            SineAndCosine(hn::Mul(b, hn::Set(kTag, std::numbers::pi)));
        a = hn::Mul(radius, turn.cosine);
        b = hn::Mul(radius, turn.sine);
      } else {
        a = hn::MulSub(two, a, one);
      }
      hn::Store(a, kTag, rows[row].lane + i);
      hn::Store(b, kTag, next.lane + i);
    }
  }
}

uint32_t LanesOutside(const Row* rows, std::span<const double> min,
                      std::span<const double> max) {
  uint32_t outside = 0;
  for (int i = 0; i < kLanes; i += kWidth) {
    auto inside = hn::FirstN(kTag, kWidth);
    for (size_t row = 0; row < min.size(); ++row) {
      const Vector value = hn::Load(kTag, rows[row].lane + i);
      inside = hn::And(inside, hn::And(hn::Ge(value, hn::Set(kTag, min[row])),
                                       hn::Le(value, hn::Set(kTag, max[row]))));
    }
    uint8_t bits[8];
    hn::StoreMaskBits(kTag, hn::Not(inside), bits);
    outside |= static_cast<uint32_t>(bits[0]) << i;
  }
  return outside;
}

const char* InstructionSet() { return hwy::TargetName(HWY_TARGET); }

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlq {

HWY_EXPORT(Execute);
HWY_EXPORT(Draw);
HWY_EXPORT(LanesOutside);
HWY_EXPORT(InstructionSet);

void Execute(const Program& program, const Row* const* banks) {
  HWY_DYNAMIC_DISPATCH(Execute)(program, banks);
}

void Draw(Variate variate, const LaneKeys& keys, uint64_t counter,
          std::span<Row> rows) {
  HWY_DYNAMIC_DISPATCH(Draw)(variate, keys, counter, rows);
}

uint32_t LanesOutside(const Row* rows, std::span<const double> min,
                      std::span<const double> max) {
  return HWY_DYNAMIC_DISPATCH(LanesOutside)(rows, min, max);
}

const char* InstructionSet() { return HWY_DYNAMIC_DISPATCH(InstructionSet)(); }

}  // namespace nlq
#endif
