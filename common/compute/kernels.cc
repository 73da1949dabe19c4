#include "common/compute/kernels.h"

#include <cstdlib>

#include "common/compute/machine_code.h"
#include "common/compute/program.h"
#include "common/compute/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/compute/kernels.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "common/compute/functions-inl.h"
#include "common/compute/sines-inl.h"
#include "common/compute/variates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlq::HWY_NAMESPACE {
namespace {

HWY_INLINE double* Locate(const void* const* banks, Place place) {
  auto* bank = static_cast<char*>(const_cast<void*>(banks[place.bank()]));
  return reinterpret_cast<double*>(bank + place.offset());
}

// A row or a constant, to be read a vector at a time.
class Operand {
 public:
  Operand(const void* const* banks, Place place)
      : values_(Locate(banks, place)),
        mask_(place.bank() == kConstantBank ? 0 : kLanes - 1) {}

  HWY_INLINE Vector At(int lane) const {
    return hn::Load(kTag, values_ + (lane & mask_));
  }

 private:
  const double* values_;
  int mask_;
};

// Sums kRows rows of a product, for kSpan vectors of lanes, in registers.
template <int kRows, int kSpan, bool kPerLane>
HWY_INLINE void MultiplyBlock(const ProductInstruction& product,
                              const void* const* banks, size_t first_row,
                              int lane) {
  const size_t columns = product.operand.size();
  const double* matrix =
      kPerLane ? Locate(banks, {kFirstInputBank + *product.bank, 0}) + lane
               : product.matrix.data();
  Vector sums[kRows][kSpan];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = hn::Zero(kTag);
  }
  for (size_t column = 0; column < columns; ++column) {
    const double* operand = Locate(banks, product.operand[column]) + lane;
    for (int row = 0; row < kRows; ++row) {
      const size_t entry = (first_row + row) * columns + column;
      for (int k = 0; k < kSpan; ++k) {
        const Vector weight =
            kPerLane ? hn::Load(kTag, matrix + entry * kLanes + k * kWidth)
                     : hn::Set(kTag, matrix[entry]);
        sums[row][k] = hn::MulAdd(weight, hn::Load(kTag, operand + k * kWidth),
                                  sums[row][k]);
      }
    }
  }
  for (int row = 0; row < kRows; ++row) {
    double* out = Locate(banks, product.out[first_row + row]) + lane;
    for (int k = 0; k < kSpan; ++k) {
      hn::Store(sums[row][k], kTag, out + k * kWidth);
    }
  }
}

template <int kRows, bool kPerLane>
HWY_NOINLINE void Multiply(const ProductInstruction& product,
                           const void* const* banks, size_t row = 0) {
  // The sums and the operand must fit in AVX-512's 32 registers, or in 16.
  constexpr int kSpan = kWidth == 8 ? 4 : kRows > 2 ? 2 : 8 / kRows;
  for (; row + kRows <= product.out.size(); row += kRows) {
    for (int lane = 0; lane < kLanes; lane += kSpan * kWidth) {
      MultiplyBlock<kRows, kSpan, kPerLane>(product, banks, row, lane);
    }
  }
  if constexpr (kRows > 1) {
    if (row < product.out.size()) {
      Multiply<kRows - 1, kPerLane>(product, banks, row);
    }
  }
}

#undef NLQ_MAP
#define NLQ_MAP(code, value)                            \
  case code:                                            \
    for (int lane = 0; lane < kLanes; lane += kWidth) { \
      hn::Store(value, kTag, out + lane);               \
    }                                                   \
    return

HWY_NOINLINE void Interpret(const Instruction& step, const void* const* banks) {
  double* out = Locate(banks, step.out);
  const Operand a(banks, step.in[0]);
  const Operand b(banks, step.in[1]);
  const Operand c(banks, step.in[2]);
  switch (step.code) {
    NLQ_MAP(kCopy, a.At(lane));
    NLQ_MAP(CodeOf(Op::kNeg), hn::Neg(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kAbs), hn::Abs(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kSqrt), hn::Sqrt(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kTan), Tangent(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kTanh), HyperbolicTangent(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kExp), Exponential(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kLog), Logarithm(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kAtan), Arctangent(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kFloor), hn::Floor(a.At(lane)));
    NLQ_MAP(CodeOf(Op::kAdd), hn::Add(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kSub), hn::Sub(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kMul), hn::Mul(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kDiv), hn::Div(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kPow), Power(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kAtan2), Arctangent2(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kMin), Minimum(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kMax), Maximum(a.At(lane), b.At(lane)));
    NLQ_MAP(CodeOf(Op::kGate), Gate(a.At(lane), b.At(lane)));
    NLQ_MAP(kMulAdd, hn::MulAdd(a.At(lane), b.At(lane), c.At(lane)));
    NLQ_MAP(kMulSub, hn::MulSub(a.At(lane), b.At(lane), c.At(lane)));
    NLQ_MAP(kNegMulAdd, hn::NegMulAdd(a.At(lane), b.At(lane), c.At(lane)));
    default:  // kCos
      Row unused;
      return SinesAndCosines(Locate(banks, step.in[0]), unused.lane, out);
  }
}

}  // namespace

void Execute(const Program& program, const void* const* banks) {
  std::span<const MachineCode::Routine> routines;
  if (program.machine_code) routines = program.machine_code->routines();
  const ProductInstruction* product = program.products.data();
  for (size_t i = 0; i < program.instructions.size();) {
    if (!routines.empty() && routines.front().begin == i) {
      routines.front().run(banks);
      i = routines.front().end;
      routines = routines.subspan(1);
    } else if (const Instruction& step = program.instructions[i++];
               step.code == CodeOf(Op::kSin)) {
      Sines(Locate(banks, step.in[0]), Locate(banks, step.out));
    } else if (step.code == kSinCos) {
      SinesAndCosines(Locate(banks, step.in[0]), Locate(banks, step.out),
                      Locate(banks, step.in[2]));
    } else if (step.code != kProduct) {
      Interpret(step, banks);
    } else if (product->bank) {
      Multiply<kWidth == 8 ? 4 : 1, true>(*product++, banks);
    } else {
      Multiply<6, false>(*product++, banks);
    }
  }
}

void CopyRows(const Row* from, int count, Row* to) {
  for (int row = 0; row < count; ++row) {
    for (int lane = 0; lane < kLanes; lane += kWidth) {
      hn::Store(hn::Load(kTag, from[row].lane + lane), kTag,
                to[row].lane + lane);
    }
  }
}

void AddScaled(double scale, const Row& term, Row& sum) {
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector scaled =
        hn::Mul(hn::Set(kTag, scale), hn::Load(kTag, term.lane + lane));
    hn::Store(hn::Add(hn::Load(kTag, sum.lane + lane), scaled), kTag,
              sum.lane + lane);
  }
}

uint32_t LanesOutside(const Row* rows, std::span<const double> min,
                      std::span<const double> max) {
  const auto inside = [&](size_t row, int lane) HWY_ATTR {
    const Vector value = hn::Load(kTag, rows[row].lane + lane);
    return hn::And(hn::Ge(value, hn::Set(kTag, min[row])),
                   hn::Le(value, hn::Set(kTag, max[row])));
  };
  uint32_t outside = 0;
  for (size_t row = 0; row < min.size(); ++row) {
    auto all = inside(row, 0);
    for (int lane = kWidth; lane < kLanes; lane += kWidth) {
      all = hn::And(all, inside(row, lane));
    }
    if (HWY_LIKELY(hn::AllTrue(kTag, all))) continue;
    for (int lane = 0; lane < kLanes; lane += kWidth) {
      uint8_t bits[8];
      hn::StoreMaskBits(kTag, hn::Not(inside(row, lane)), bits);
      outside |= static_cast<uint32_t>(bits[0]) << lane;
    }
  }
  return outside;
}

const char* InstructionSet() { return hwy::TargetName(HWY_TARGET); }
int VectorWidth() { return kWidth; }

}  // namespace nlq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlq {

HWY_EXPORT(Execute);
HWY_EXPORT(Draw);
HWY_EXPORT(DrawOnSphere);
HWY_EXPORT(CopyRows);
HWY_EXPORT(AddScaled);
HWY_EXPORT(LanesOutside);
HWY_EXPORT(InstructionSet);
HWY_EXPORT(VectorWidth);

// Before main, so before any kernel is chosen.
__attribute__((constructor)) static void RuleOutInstructionSets() {
  const char* setting = std::getenv("NLQ_NO_AVX512");
  if (setting != nullptr && *setting != 0) hwy::DisableTargets(HWY_AVX3);
}

void Execute(const Program& program, const void* const* banks) {
  HWY_DYNAMIC_DISPATCH(Execute)(program, banks);
}

void Draw(Variate variate, const LaneKeys& keys, uint64_t counter,
          std::span<Row> rows) {
  HWY_DYNAMIC_DISPATCH(Draw)(variate, keys, counter, rows);
}

void DrawOnSphere(const LaneKeys& keys, std::span<const double> centre,
                  double radius, Row* rows) {
  HWY_DYNAMIC_DISPATCH(DrawOnSphere)(keys, centre, radius, rows);
}

uint32_t LanesOutside(const Row* rows, std::span<const double> min,
                      std::span<const double> max) {
  return HWY_DYNAMIC_DISPATCH(LanesOutside)(rows, min, max);
}

void CopyRows(const Row* from, int count, Row* to) {
  HWY_DYNAMIC_DISPATCH(CopyRows)(from, count, to);
}

void AddScaled(double scale, const Row& term, Row& sum) {
  HWY_DYNAMIC_DISPATCH(AddScaled)(scale, term, sum);
}

const char* InstructionSet() { return HWY_DYNAMIC_DISPATCH(InstructionSet)(); }
int VectorWidth() { return HWY_DYNAMIC_DISPATCH(VectorWidth)(); }

}  // namespace nlq
#endif
