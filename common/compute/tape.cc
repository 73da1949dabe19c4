#include "common/compute/tape.h"

#include <algorithm>

#include "common/compute/flush_denormals.h"
#include "common/compute/kernels.h"
#include "common/compute/machine_code.h"
#include "common/compute/program.h"

namespace nlq {

Tape::Tape(const Graph& graph, const std::vector<Nodes>& outputs) {
  Program program = Compile(graph, outputs);
  program.machine_code = MachineCode::For(program.instructions);
  program_ = std::make_shared<Program>(std::move(program));
}

void Tape::Run(std::initializer_list<const Row*> inputs,
               std::initializer_list<Row*> outputs) const {
  thread_local std::vector<Row> scratch;
  if (scratch.size() < program_->scratch_rows) {
    scratch.resize(program_->scratch_rows);
  }
  const void* banks[kBankCount];
  banks[kScratchBank] = scratch.data();
  banks[kConstantBank] = program_->constants.data();
  // With a fixed bound, this isn't turned into two calls of memmove.
  for (size_t k = 0; k < kFirstOutputBank - kFirstInputBank; ++k) {
    if (k < inputs.size()) banks[kFirstInputBank + k] = inputs.begin()[k];
    if (k < outputs.size()) banks[kFirstOutputBank + k] = outputs.begin()[k];
  }
  const FlushDenormals flush;
  Execute(*program_, banks);
}

size_t Tape::Work() const { return program_->work; }

}  // namespace nlq
