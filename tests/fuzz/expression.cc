#include "common/expression.h"

#include "common/compute/pullback.h"
#include "common/compute/tape.h"
#include "common/limits.h"
#include "common/text.h"
#include "tests/fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > nlq::kMaxExpressionBytes / 2) return -1;
  const std::string text(data, data + size);
  nlq::Graph graph;
  const nlq::Nodes inputs = graph.Inputs(0, 2);
  const nlq::Scope scope = {{"x", inputs[0]}, {"y", inputs[1]}};
  const auto node = nlq::ParseExpression(text, scope, graph);
  if (!node.ok()) {
    nlq::RequirePlaced(node.status(), "column ");
    const std::string shown = nlq::Printable(node.status().ToString());
    nlq::Require(nlq::Printable(shown) == shown, node.status());
    return 0;
  }
  const auto spaced = nlq::ParseExpression(" " + text + " ", scope, graph);
  nlq::Require(spaced.ok() && *spaced == *node, spaced.status());
  const nlq::Nodes gradient =
      nlq::Pullback(graph, {*node}, {graph.Constant(1)}, inputs);
  const nlq::Row in[2] = {{{1, -2, 1e300}}, {{3, 0, -1e-300}}};
  nlq::Row value;
  nlq::Row slopes[2];
  nlq::Tape(graph, {{*node}, gradient}).Run({in}, {&value, slopes});
  return 0;
}
