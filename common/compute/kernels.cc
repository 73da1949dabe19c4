#include "common/compute/kernels.h"

#include <Random123/threefry.h>

#include <bit>

#include "common/compute/program.h"

// AVX-512, AVX2 and plain arithmetic cover x86-64. Newer Highways add targets.
#define HWY_DISABLED_TARGETS \
  (((2LL << HWY_HIGHEST_TARGET_BIT_X86) - 1) & ~(HWY_AVX3 | HWY_AVX2))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/compute/kernels.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "common/compute/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {
namespace {

// A program runs on kSpan vectors at a time: all of a tile's lanes with
// AVX-512, and half of them with AVX2.
constexpr int kSpan = 4;

struct Span {
  Vector part[kSpan];
};

// The lanes of each bank that a pass works on.
class Memory {
 public:
  Memory(const Program& program, const Row* const* banks, int first_lane)
      : constants_(program.constants.data()),
        banks_(banks),
        lane_(first_lane) {}

  HWY_INLINE double* Locate(Place place) const {
    auto* bank =
        reinterpret_cast<char*>(const_cast<Row*>(banks_[place.bank()]));
    return reinterpret_cast<double*>(bank + place.offset()) + lane_;
  }

  HWY_INLINE Span Load(Place place) const {
    const double* row = Locate(place);
    Span span;
    for (int k = 0; k < kSpan; ++k)
      span.part[k] = hn::Load(kTag, row + k * kWidth);
    return span;
  }

  HWY_INLINE Span Fetch(Place place, const Span& previous) const {
    if (place.bank() < kConstants) return Load(place);
    if (place.bank() == kRegisters) return previous;
    const Vector constant = hn::Set(kTag, constants_[place.row()]);
    return {{constant, constant, constant, constant}};
  }

  HWY_INLINE void Store(const Span& span, Place place) const {
    double* row = Locate(place);
    for (int k = 0; k < kSpan; ++k)
      hn::Store(span.part[k], kTag, row + k * kWidth);
  }

 private:
  const double* constants_;
  const Row* const* banks_;
  int lane_;
};

template <typename Function, typename... Spans>
HWY_INLINE Span Map(Function function, const Spans... in) {
  return {{function(in.part[0]...), function(in.part[1]...),
           function(in.part[2]...), function(in.part[3]...)}};
}

// A product keeps kRows spans of sums in registers: 24 of AVX-512's 32, or 12
// of the 16 that the others have.
constexpr int kMostRows = kWidth == 8 ? 6 : 3;

template <int kRows, bool kPerLane>
HWY_INLINE void MultiplyRows(const ProductInstruction& product,
                             const Memory& memory, size_t first_row) {
  const size_t columns = product.operand.size();
  const double* matrix =
      kPerLane ? memory.Locate({kFirstInputBank + *product.bank, 0})
               : product.matrix.data();
  Span sums[kRows];
  for (Span& row : sums) {
    for (Vector& sum : row.part) sum = hn::Zero(kTag);
  }
  for (size_t column = 0; column < columns; ++column) {
    const Span operand = memory.Load(product.operand[column]);
    for (int row = 0; row < kRows; ++row) {
      const size_t entry = (first_row + row) * columns + column;
      for (int k = 0; k < kSpan; ++k) {
        const Vector weight =
            kPerLane ? hn::Load(kTag, matrix + entry * kLanes + k * kWidth)
                     : hn::Set(kTag, matrix[entry]);
        sums[row].part[k] =
            hn::MulAdd(weight, operand.part[k], sums[row].part[k]);
      }
    }
  }
  for (int row = 0; row < kRows; ++row) {
    memory.Store(sums[row], product.out[first_row + row]);
  }
}

template <int kRows, bool kPerLane>
HWY_NOINLINE void Multiply(const ProductInstruction& product,
                           const Memory memory, size_t row = 0) {
  for (; row + kRows <= product.out.size(); row += kRows) {
    MultiplyRows<kRows, kPerLane>(product, memory, row);
  }
  if constexpr (kRows > 1) {
    if (row < product.out.size()) {
      Multiply<kRows - 1, kPerLane>(product, memory, row);
    }
  }
}

#undef NLQ_MAP
#define NLQ_MAP(code, function, ...)                           \
  case code:                                                   \
    return Map([](auto... operands)                            \
                   HWY_ATTR { return function(operands...); }, \
               __VA_ARGS__)

// Kept out of the main loop, since a call would push its registers to memory.
HWY_NOINLINE Span CallFunction(const Instruction& step, const Memory memory,
                               const Span& a, const Span& b) {
  switch (step.code) {
    NLQ_MAP(CodeOf(Op::kSign), Signum, a);
    NLQ_MAP(CodeOf(Op::kSin), Sine, a);
    NLQ_MAP(CodeOf(Op::kCos), Cosine, a);
    NLQ_MAP(CodeOf(Op::kTan), Tangent, a);
    NLQ_MAP(CodeOf(Op::kTanh), HyperbolicTangent, a);
    NLQ_MAP(CodeOf(Op::kExp), Exponential, a);
    NLQ_MAP(CodeOf(Op::kLog), Logarithm, a);
    NLQ_MAP(CodeOf(Op::kAtan), Arctangent, a);
    NLQ_MAP(CodeOf(Op::kFloor), hn::Floor, a);
    NLQ_MAP(CodeOf(Op::kGate), Gate, a, b);
    NLQ_MAP(CodeOf(Op::kPow), Power, a, b);
    NLQ_MAP(CodeOf(Op::kAtan2), Arctangent2, a, b);
    default:  // kSinCos
      Span sine, cosine;
      for (int k = 0; k < kSpan; ++k) {
        const SineCosine both = SineAndCosine(a.part[k]);
        sine.part[k] = both.sine;
        cosine.part[k] = both.cosine;
      }
      memory.Store(cosine, step.c);
      return sine;
  }
}

HWY_INLINE Span Evaluate(const Instruction& step, const Memory& memory,
                         const Span& previous) {
  const auto in = [&](Place place) HWY_ATTR
      __attribute__((always_inline)) { return memory.Fetch(place, previous); };
  switch (step.code) {
    NLQ_MAP(kCopy, Vector, in(step.a));
    NLQ_MAP(CodeOf(Op::kNeg), hn::Neg, in(step.a));
    NLQ_MAP(CodeOf(Op::kAbs), hn::Abs, in(step.a));
    NLQ_MAP(CodeOf(Op::kSqrt), hn::Sqrt, in(step.a));
    NLQ_MAP(CodeOf(Op::kAdd), hn::Add, in(step.a), in(step.b));
    NLQ_MAP(CodeOf(Op::kSub), hn::Sub, in(step.a), in(step.b));
    NLQ_MAP(CodeOf(Op::kMul), hn::Mul, in(step.a), in(step.b));
    NLQ_MAP(CodeOf(Op::kDiv), hn::Div, in(step.a), in(step.b));
    NLQ_MAP(CodeOf(Op::kMin), Minimum, in(step.a), in(step.b));
    NLQ_MAP(CodeOf(Op::kMax), Maximum, in(step.a), in(step.b));
    NLQ_MAP(kMulAdd, hn::MulAdd, in(step.a), in(step.b), in(step.c));
    NLQ_MAP(kMulSub, hn::MulSub, in(step.a), in(step.b), in(step.c));
    NLQ_MAP(kNegMulAdd, hn::NegMulAdd, in(step.a), in(step.b), in(step.c));
    default: {
      const Span result = CallFunction(step, memory, in(step.a), in(step.b));
      return Map([](Vector part) HWY_ATTR { return part; }, result);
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

void Execute(const Program& program, const Row* const* banks) {
  const Vector zero = hn::Zero(kTag);
  for (int lane = 0; lane < kLanes; lane += kSpan * kWidth) {
    const Memory memory(program, banks, lane);
    const ProductInstruction* product = program.products.data();
    Span result = {{zero, zero, zero, zero}};
    for (const Instruction& step : program.instructions) {
      if (step.code != kProduct) {
        result = Evaluate(step, memory, result);
        if (step.out.bank() != kRegisters) memory.Store(result, step.out);
        continue;
      }
      if (product->bank) {
        Multiply<kMostRows / 2 + 1, true>(*product++, memory);
      } else {
        Multiply<kMostRows, false>(*product++, memory);
      }
      result = {{zero, zero, zero, zero}};  // So that it needn't be saved.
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
  for (int lane = 0; lane < kLanes; lane += kSpan * kWidth) {
    hn::Mask<Tag> inside[kSpan];
    for (auto& mask : inside) mask = hn::FirstN(kTag, kWidth);
    for (size_t row = 0; row < min.size(); ++row) {
      const Vector low = hn::Set(kTag, min[row]);
      const Vector high = hn::Set(kTag, max[row]);
      for (int k = 0; k < kSpan; ++k) {
        const Vector value = hn::Load(kTag, rows[row].lane + lane + k * kWidth);
        inside[k] = hn::And(inside[k],
                            hn::And(hn::Ge(value, low), hn::Le(value, high)));
      }
    }
    for (int k = 0; k < kSpan; ++k) {
      uint8_t bits[8];
      hn::StoreMaskBits(kTag, hn::Not(inside[k]), bits);
      outside |= static_cast<uint32_t>(bits[0]) << (lane + k * kWidth);
    }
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
