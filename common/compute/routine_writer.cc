#include "common/compute/routine_writer.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace nlq {
namespace {

namespace x86 = asmjit::x86;
namespace Inst = x86::Inst;

// They hold the banks' addresses. The System V ABI has a routine restore those
// past the first kFreeToUse. The last is its argument.
constexpr x86::Gpq kBases[kBankCount] = {
    x86::rcx, x86::rdx, x86::rsi, x86::r8,  x86::r9,  x86::r10, x86::r11,
    x86::rbx, x86::rbp, x86::r12, x86::r13, x86::r14, x86::r15, x86::rdi};
constexpr int kFreeToUse = 7;

// The instruction at the heart of each code, or kIdNone.
Inst::Id Mnemonic(int code) {
  switch (code) {
    case kCopy:
      return Inst::kIdVmovapd;
    case CodeOf(Op::kNeg):
      return Inst::kIdVxorpd;
    case CodeOf(Op::kAbs):
      return Inst::kIdVandnpd;
    case CodeOf(Op::kSqrt):
      return Inst::kIdVsqrtpd;
    case CodeOf(Op::kAdd):
      return Inst::kIdVaddpd;
    case CodeOf(Op::kSub):
      return Inst::kIdVsubpd;
    case CodeOf(Op::kMul):
    case CodeOf(Op::kGate):
      return Inst::kIdVmulpd;
    case CodeOf(Op::kDiv):
      return Inst::kIdVdivpd;
    case CodeOf(Op::kMin):
      return Inst::kIdVminpd;
    case CodeOf(Op::kMax):
      return Inst::kIdVmaxpd;
    case kMulAdd:
      return Inst::kIdVfmadd231pd;
    case kMulSub:
      return Inst::kIdVfmsub231pd;
    case kNegMulAdd:
      return Inst::kIdVfnmadd231pd;
    default:
      return Inst::kIdNone;
  }
}

// The form of a multiply-add that overwrites a factor, and not the addend.
Inst::Id OverFactor(int code) {
  if (code == kMulAdd) return Inst::kIdVfmadd213pd;
  return code == kMulSub ? Inst::kIdVfmsub213pd : Inst::kIdVfnmadd213pd;
}

class RoutineWriter {
 public:
  RoutineWriter(std::span<const Instruction> instructions, int width,
                x86::Assembler& assembler)
      : instructions_(instructions),
        width_(width),
        out_(assembler),
        slots_(wide() ? 31 : 15) {}

  void Write() {
    const std::vector<int> banks = BanksUsed();
    const auto count = static_cast<int>(banks.size());
    for (int i = 0; i < count; ++i) {
      if (i >= kFreeToUse) out_.push(kBases[i]);
      bases_[banks[i]] = kBases[i];
      out_.mov(kBases[i], x86::ptr(x86::rdi, banks[i] * kWordBytes));
    }
    out_.mov(x86::eax, kLanes / width_);
    const asmjit::Label top = out_.newLabel();
    out_.bind(top);
    for (; now_ < instructions_.size(); ++now_) Translate(instructions_[now_]);
    for (int slot = 0; slot < std::ssize(slots_); ++slot) Save(slot);
    for (const int bank : banks) {
      if (bank == kConstantBank) continue;
      out_.add(bases_[bank], width_ * kWordBytes);
    }
    out_.dec(x86::eax);
    out_.jnz(top);
    for (int i = count - 1; i >= kFreeToUse; --i) out_.pop(kBases[i]);
    out_.vzeroupper();
    out_.ret();
  }

 private:
  static constexpr int kWordBytes = 8;
  static constexpr size_t kNever = std::numeric_limits<size_t>::max();

  // A vector register, and the row that it holds some lanes of.
  struct Slot {
    std::optional<Place> place;
    bool unsaved = false;
    size_t next_read = kNever;  // Within this routine.
  };

  bool wide() const { return width_ == 8; }

  std::vector<int> BanksUsed() const {
    std::array<bool, kBankCount> used = {};
    used[kConstantBank] = true;
    for (const Instruction& step : instructions_) {
      used[step.out.bank()] = true;
      for (const Place place : step.in) used[place.bank()] = true;
    }
    std::vector<int> banks;
    for (int bank = 0; bank < kBankCount; ++bank) {
      if (used[bank]) banks.push_back(bank);
    }
    return banks;
  }

  x86::Vec Register(int slot) const {
    if (wide()) return x86::zmm(slot);
    return x86::ymm(slot);
  }
  x86::Vec Spare() const { return Register(static_cast<int>(slots_.size())); }

  x86::Mem Address(Place place) const {
    return x86::ptr(bases_[place.bank()], static_cast<int32_t>(place.offset()));
  }

  std::optional<int> Find(Place place) const {
    const auto slot = std::ranges::find(slots_, place, &Slot::place);
    if (slot == slots_.end()) return std::nullopt;
    return slot - slots_.begin();
  }

  // An instruction's last operand may be in memory.
  asmjit::Operand Source(Place place) const {
    if (const std::optional<int> slot = Find(place)) return Register(*slot);
    return Address(place);
  }

  bool DiesNow(Place place) const {
    const Instruction& step = instructions_[now_];
    for (int k = 0; k < 3; ++k) {
      if (step.in[k] == place && (step.last_reads >> k & 1) != 0) return true;
    }
    return false;
  }

  // Of an operand's present value.
  size_t NextRead(Place place) const {
    return DiesNow(place) ? kNever : NextMention(place);
  }

  size_t NextMention(Place place) const {
    for (size_t i = now_ + 1; i < instructions_.size(); ++i) {
      if (std::ranges::contains(instructions_[i].in, place)) return i;
    }
    return kNever;
  }

  void Save(int slot) {
    if (!std::exchange(slots_[slot].unsaved, false)) return;
    out_.vmovapd(Address(*slots_[slot].place), Register(slot));
  }

  // Empties the slot that is read again last, which is Belady's rule. The
  // present instruction's operands are read soonest, so they stay.
  int Vacate() {
    const auto slot = static_cast<int>(
        std::ranges::max_element(slots_, {}, &Slot::next_read) -
        slots_.begin());
    Save(slot);
    slots_[slot] = {.next_read = now_};
    return slot;
  }

  void Move(Place place, int slot) {
    if (Find(place) == slot) return;
    out_.emit(Inst::kIdVmovapd, Register(slot), Source(place));
  }

  int Load(Place place) {
    if (const std::optional<int> slot = Find(place)) return *slot;
    const int slot = Vacate();
    Move(place, slot);
    slots_[slot].place = place;
    return slot;
  }

  bool MayOverwrite(Place place) const {
    return Find(place) && NextRead(place) == kNever;
  }

  // A slot for the result: that of `operand`, if it is no longer needed there.
  int Destination(Place operand) {
    if (!MayOverwrite(operand)) return Vacate();
    const int slot = *Find(operand);
    if (!DiesNow(operand)) Save(slot);
    return slot;
  }

  void Translate(const Instruction& step) {
    const int result = Compute(step);
    for (Slot& slot : slots_) {
      if (slot.place == step.out) slot = {};  // That row's earlier value.
      if (slot.next_read != now_ || !slot.place) continue;
      slot.next_read = NextRead(*slot.place);
      if (DiesNow(*slot.place)) slot = {};
    }
    slots_[result] = {step.out, true, NextMention(step.out)};
  }

  // Each of these returns the slot that it leaves the result in.
  int Compute(const Instruction& step) {
    const Inst::Id id = Mnemonic(step.code);
    auto [a, b, c] = step.in;
    switch (step.code) {
      case kCopy:
      case CodeOf(Op::kSqrt):
        return Unary(id, a);
      case CodeOf(Op::kNeg):
      case CodeOf(Op::kAbs):
        return Binary(id, {kConstantBank, kSignBit}, a);
      case CodeOf(Op::kAdd):
      case CodeOf(Op::kMul):
        return Find(a) ? Binary(id, a, b) : Binary(id, b, a);
      case CodeOf(Op::kSub):
      case CodeOf(Op::kDiv):
        return Binary(id, a, b);
      case CodeOf(Op::kMin):
      case CodeOf(Op::kMax):
        return a.bank() == kConstantBank ? Binary(id, a, b) : Guarded(id, a, b);
      case CodeOf(Op::kGate):
        return Guarded(id, a, b);
      default:
        return MultiplyAdd(step.code, a, b, c);
    }
  }

  int Unary(Inst::Id id, Place a) {
    const int result = Destination(a);
    out_.emit(id, Register(result), Source(a));
    return result;
  }

  void Emit(Inst::Id id, int result, int left, Place right) {
    out_.emit(id, Register(result), Register(left), Source(right));
  }

  int Binary(Inst::Id id, Place a, Place b) {
    const int left = Load(a);
    const int result = Destination(MayOverwrite(a) ? a : b);
    Emit(id, result, left, b);
    return result;
  }

  // The processor's minimum and maximum drop a NaN in a, and a gate is 0 where
  // a is 0. So a comparison of a picks the lanes to mend.
  int Guarded(Inst::Id id, Place a, Place b) {
    using Compare = x86::VCmpImm;
    const bool gate = id == Inst::kIdVmulpd;
    const int left = Load(a);
    const int result = Destination(a);
    const x86::Vec x = Register(left);
    const x86::Vec to = Register(result);
    const asmjit::Operand mask =
        wide() ? asmjit::Operand(x86::k1) : asmjit::Operand(Spare());
    if (gate) {
      out_.emit(Inst::kIdVcmppd, mask, x, Address({kConstantBank, kZero}),
                Compare::kNEQ_UQ);
    } else {
      out_.emit(Inst::kIdVcmppd, mask, x, x, Compare::kUNORD_Q);
    }
    if (!wide()) {
      out_.emit(id, to, x, Source(b));
      out_.emit(gate ? Inst::kIdVandpd : Inst::kIdVorpd, to, to, mask);
    } else if (gate) {
      out_.k(x86::k1).z().emit(id, to, x, Source(b));
    } else {
      out_.emit(id, Spare(), x, Source(b));
      out_.k(x86::k1).vblendmpd(to, Spare(), x);
    }
    return result;
  }

  // The processor's multiply-add overwrites one of its three operands.
  int MultiplyAdd(int code, Place a, Place b, Place c) {
    if (!MayOverwrite(c) && (MayOverwrite(a) || MayOverwrite(b))) {
      if (!MayOverwrite(a)) std::swap(a, b);
      const int factor = Load(b);
      const int result = Destination(a);
      Emit(OverFactor(code), result, factor, c);
      return result;
    }
    if (!Find(a)) std::swap(a, b);
    const int factor = Load(a);
    const int result = Destination(c);
    Move(c, result);
    Emit(Mnemonic(code), result, factor, b);
    return result;
  }

  const std::span<const Instruction> instructions_;
  const int width_;
  x86::Assembler& out_;
  std::vector<Slot> slots_;
  std::array<x86::Gp, kBankCount> bases_;
  size_t now_ = 0;  // The instruction that is being translated.
};

}  // namespace

bool CanWriteFor(int width) {
  return asmjit::Arch::kHost == asmjit::Arch::kX64 && width >= 4;
}

bool CanWrite(const Instruction& instruction) {
  const auto in_reach = [](Place place) {
    return place.offset() + sizeof(Row) <= std::numeric_limits<int32_t>::max();
  };
  return Mnemonic(instruction.code) != Inst::kIdNone &&
         in_reach(instruction.out) &&
         std::ranges::all_of(instruction.in, in_reach);
}

void WriteRoutine(std::span<const Instruction> instructions, int width,
                  x86::Assembler& assembler) {
  RoutineWriter(instructions, width, assembler).Write();
}

}  // namespace nlq
