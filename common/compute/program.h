// The instructions behind a Tape.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/compute/graph.h"
#include "common/compute/tiles.h"

namespace nlq {

inline constexpr int kScratchBank = 0;
inline constexpr int kFirstInputBank = 1;
inline constexpr int kFirstOutputBank = 7;
inline constexpr int kConstantBank = 13;
inline constexpr int kBankCount = 14;

// One number for all lanes, as wide as the widest vector.
struct alignas(64) Constant {
  explicit Constant(double value) { std::ranges::fill(copies, value); }
  double copies[8];
};

// Where a row lies: its offset in bytes, with the bank in the spare low bits.
class Place {
 public:
  Place() = default;
  Place(int bank, size_t row)
      : bits_(static_cast<uint32_t>(
            row * (bank == kConstantBank ? sizeof(Constant) : sizeof(Row)) +
            bank)) {}

  int bank() const { return static_cast<int>(bits_ % sizeof(Constant)); }
  size_t offset() const { return bits_ - bank(); }
  bool operator==(const Place&) const = default;

 private:
  uint32_t bits_ = kConstantBank;
};

// An Op of one or two operands keeps its number as a code. These follow.
enum Code : uint8_t {
  kCopy = static_cast<uint8_t>(Op::kProductRow) + 1,
  kMulAdd,     // a * b + c
  kMulSub,     // a * b - c
  kNegMulAdd,  // c - a * b
  kSinCos,     // The cosine of in[0] goes to in[2].
  kProduct,    // The next of Program::products.
};

constexpr uint8_t CodeOf(Op op) { return static_cast<uint8_t>(op); }

// In kMin and kMax, a constant comes first unless it is NaN. Machine code then
// needs no test for NaN.
struct Instruction {
  uint16_t code;
  // Bit k is set if nothing reads the value of in[k] after this.
  uint16_t last_reads = 0;
  Place out;
  Place in[3];  // Those that it doesn't use are the first constant.
};

// Every program's first constants.
inline constexpr size_t kZero = 0;
inline constexpr size_t kSignBit = 1;

struct ProductInstruction {
  std::vector<Place> operand;  // None is a constant.
  std::vector<Place> out;
  std::vector<double> matrix;
  std::optional<int> bank;  // Holds the matrix, if each lane has its own.
};

class MachineCode;

struct Program {
  std::vector<Instruction> instructions;
  std::vector<ProductInstruction> products;
  std::vector<Constant> constants = {Constant(0.0), Constant(-0.0)};
  size_t scratch_rows = 0;
  size_t work = 0;  // See Tape::Work.
  // For its arithmetic. Where this is null, all of it is interpreted.
  std::shared_ptr<const MachineCode> machine_code;
};

// Fuses operations, and reuses scratch rows so that they stay in cache.
Program Compile(const Graph& graph, const std::vector<Nodes>& outputs);

}  // namespace nlq
