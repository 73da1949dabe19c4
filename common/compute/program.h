// The instructions behind a Tape.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/compute/graph.h"
#include "common/compute/tiles.h"

namespace nlq {

inline constexpr int kScratchBank = 0;
inline constexpr int kConstantBank = 1;
inline constexpr int kFirstInputBank = 2;
inline constexpr int kFirstOutputBank = 8;
inline constexpr int kBankCount = 14;

// Where a row lies.
struct Place {
  uint32_t bank = 0;
  uint32_t offset = 0;  // In bytes.

  static Place At(int bank, size_t row) {
    return {static_cast<uint32_t>(bank),
            static_cast<uint32_t>(row * sizeof(Row))};
  }
  bool operator==(const Place&) const = default;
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
  std::vector<Place> operand;
  std::vector<Place> out;
  std::vector<double> matrix;
  std::optional<int> bank;  // Holds the matrix, if each lane has its own.
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<ProductInstruction> products;
  std::vector<Row> constants;
  size_t scratch_rows = 0;
};

// Fuses operations, and reuses scratch rows so that they stay in cache.
Program Compile(const Graph& graph, const std::vector<Nodes>& outputs);

}  // namespace nlq
