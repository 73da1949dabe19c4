#pragma once

#include <memory>

#include "common/compute/tape.h"
#include "server/formula.h"

namespace nlq {

// A Tape with one output that keeps its graph, so that a worker can be sent it.
class PortableTape : public Tape {
 public:
  PortableTape() = default;
  PortableTape(const Graph& graph, const Nodes& results)
      : Tape(graph, {results}),
        source_(std::make_shared<Graph>(graph), results) {}

  const Formula& source() const { return source_; }

 private:
  Formula source_;
};

}  // namespace nlq
