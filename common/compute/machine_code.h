#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/compute/program.h"

namespace nlq {

// A program's arithmetic in the processor's own instructions, which round as
// the interpreter does. Products and elementary functions are left to the
// kernels. It holds no number from the program, only their places.
class MachineCode {
 public:
  // Does instructions [begin, end) for all lanes of a tile.
  struct Routine {
    size_t begin;
    size_t end;
    void (*run)(const void* const* banks);
  };

  // Null without AVX2, or where the system lets no process make code. Recent
  // results are kept, since most programs differ from an earlier one only in
  // their constants.
  static std::shared_ptr<const MachineCode> For(
      std::span<const Instruction> instructions);

  MachineCode(const MachineCode&) = delete;
  MachineCode& operator=(const MachineCode&) = delete;
  ~MachineCode();

  std::span<const Routine> routines() const { return routines_; }  // In order.

 private:
  MachineCode() = default;
  static std::shared_ptr<const MachineCode> Generate(
      std::span<const Instruction> instructions, int width);

  std::vector<Routine> routines_;
  void* pages_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace nlq
