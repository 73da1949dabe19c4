#include "server/formula.h"

#include <algorithm>

#include "common/compute/tape.h"

namespace nlq {

Nodes Formula::AddTo(Graph& graph, const Instant& at) const {
  const Nodes* banks[] = {&at.states,    &at.applied,  &at.exogenous,
                          &at.requested, &at.previous, &at.late};
  const std::vector<bool> needed = graph_->Needed(results_);
  Nodes copies(needed.size());
  const auto copied = [&](Nodes nodes) {
    for (Node& node : nodes) node = copies[node];
    return nodes;
  };
  for (Node node = 0; node < graph_->size(); ++node) {
    if (!needed[node]) continue;
    const auto& [op, a, b, constant] = (*graph_)[node];
    if (op == Op::kConstant) {
      copies[node] = graph.Constant(constant);
    } else if (op == Op::kInput) {
      copies[node] = (*banks[a])[b];
    } else if (op != Op::kProductRow) {
      copies[node] = graph.Apply(op, copies[a], copies[b]);
    } else if (b == 0) {
      const Graph::Product& product = graph_->product(a);
      std::ranges::copy(
          graph.MultiplyDense(product.matrix, copied(product.operand)),
          copies.begin() + node);
    }
  }
  return copied(results_);
}

std::vector<int> Formula::RowsRead(Instant::Bank bank) const {
  const std::vector<bool> needed = graph_->Needed(results_);
  std::vector<int> rows;
  for (Node node = 0; node < graph_->size(); ++node) {
    const auto& [op, a, b, constant] = (*graph_)[node];
    if (needed[node] && op == Op::kInput && a == bank) rows.push_back(b);
  }
  return rows;
}

std::vector<double> Formula::Evaluate(std::span<const double> states,
                                      std::span<const double> applied,
                                      std::span<const double> exogenous) const {
  Graph graph;
  const Nodes results =
      AddTo(graph, {.states = AddConstants(graph, states),
                    .applied = AddConstants(graph, applied),
                    .exogenous = AddConstants(graph, exogenous)});
  Tiles tiles(size(), 1);
  Tape(graph, {results}).Run({}, {tiles.tile(0)});
  std::vector<double> values(size());
  tiles.Write(values);
  return values;
}

Nodes AddConstants(Graph& graph, std::span<const double> values) {
  Nodes nodes;
  for (const double value : values) nodes.push_back(graph.Constant(value));
  return nodes;
}

}  // namespace nlq
