#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "common/compute/graph.h"
#include "common/compute/tiles.h"

namespace nlq {

struct Program;

// Less Tape::Work than this, some 200 microseconds, isn't worth waking a
// thread.
inline constexpr size_t kWorthSharing = 80'000;

// A Graph compiled to run on a tile of episodes, in the widest vector
// instructions that this processor has. A lane's result never depends on the
// other lanes. Cheap to copy, and safe to run from several threads.
class Tape {
 public:
  Tape() = default;
  // Row r of output k is outputs[k][r].
  Tape(const Graph& graph, const std::vector<Nodes>& outputs);

  // `inputs` are the graph's banks, in order. No output may overlap an input.
  // There may be up to 6 of each.
  void Run(std::initializer_list<const Row*> inputs,
           std::initializer_list<Row*> outputs) const;

  // About how many operations on a row a run takes.
  size_t Work() const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace nlq
