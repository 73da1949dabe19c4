// The instructions behind a Tape.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/compute/graph.h"
#include "common/compute/tiles.h"

namespace nlq {

inline constexpr int kScratchBank = 0;
inline constexpr int kFirstInputBank = 1;
inline constexpr int kFirstOutputBank = 7;
inline constexpr int kBankCount = 13;
// Loads bound the speed of a tape, and these two spare most of them.
inline constexpr int kConstants = 14;  // One number for all lanes.
inline constexpr int kRegisters = 15;  // The previous instruction's result.

// Where a row lies: its offset in bytes, with the bank in the spare low bits.
class Place {
 public:
  Place() = default;
  Place(int bank, size_t row)
      : bits_(static_cast<uint32_t>(row * sizeof(Row) + bank)) {}

  int bank() const { return static_cast<int>(bits_ % sizeof(Row)); }
  size_t offset() const { return bits_ - bank(); }
  size_t row() const { return bits_ / sizeof(Row); }

 private:
  uint32_t bits_ = kRegisters;
};

// An Op of one or two operands keeps its number as a code. These follow.
enum Code : uint8_t {
  kCopy = static_cast<uint8_t>(Op::kProductRow) + 1,
  kMulAdd,     // a * b + c
  kMulSub,     // a * b - c
  kNegMulAdd,  // c - a * b
  kSinCos,     // The cosine of a goes to c.
  kProduct,    // The next of Program::products.
};

constexpr uint8_t CodeOf(Op op) { return static_cast<uint8_t>(op); }

struct Instruction {
  uint8_t code;
  Place out, a, b, c;
};

struct ProductInstruction {
  std::vector<Place> operand;  // In banks only.
  std::vector<Place> out;
  std::vector<double> matrix;
  std::optional<int> bank;  // Holds the matrix, if each lane has its own.
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<ProductInstruction> products;
  std::vector<double> constants;
  size_t scratch_rows = 0;
};

// Fuses operations, and reuses scratch rows so that they stay in cache.
Program Compile(const Graph& graph, const std::vector<Nodes>& outputs);

}  // namespace nlq
