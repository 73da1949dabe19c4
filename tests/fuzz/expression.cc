#include "common/expression.h"

#include "common/compute/pullback.h"
#include "common/compute/tape.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nlq::Graph graph;
  const nlq::Nodes inputs = graph.Inputs(0, 2);
  const auto node = nlq::ParseExpression(
      {data, data + size}, {{"x", inputs[0]}, {"y", inputs[1]}}, graph);
  if (!node.ok()) return 0;
  const nlq::Nodes gradient =
      nlq::Pullback(graph, {*node}, {graph.Constant(1)}, inputs);
  const nlq::Row in[2] = {{{1, -2, 1e300}}, {{3, 0, -1e-300}}};
  nlq::Row value;
  nlq::Row slopes[2];
  nlq::Tape(graph, {{*node}, gradient}).Run({in}, {&value, slopes});
  return 0;
}
