// Turns a run of a program's instructions into AVX2 or AVX-512.
#pragma once

#include <asmjit/x86.h>

#include <span>

#include "common/compute/program.h"

namespace nlq {

// `width` is the kernels' VectorWidth.
bool CanWriteFor(int width);
bool CanWrite(const Instruction& instruction);

// Writes a MachineCode::Routine: a loop over a tile's lanes, in which values
// stay in registers for as long as there is room.
void WriteRoutine(std::span<const Instruction> instructions, int width,
                  asmjit::x86::Assembler& assembler);

}  // namespace nlq
