#include "common/compute/pullback.h"

#include <utility>

namespace nlq {
namespace {

// The derivatives of `node` with respect to its operands a and b.
std::pair<Node, Node> Partials(Graph& graph, Node node) {
  const auto [op, a, b, constant] = Graph::Definition(graph[node]);
  const Node zero = graph.Constant(0);
  const Node one = graph.Constant(1);
  const auto negative = [&](Node x) { return graph.Apply(Op::kNeg, x); };
  const auto over = [&](Node x, Node y) { return graph.Apply(Op::kDiv, x, y); };
  const auto square = [&](Node x) { return graph.Mul(x, x); };
  // 1 where x > y, 0 where x < y, and a half where they tie.
  const auto above = [&](Node x, Node y) {
    return graph.Mul(graph.Constant(0.5),
                     graph.Add(one, graph.Apply(Op::kSign, graph.Sub(x, y))));
  };
  switch (op) {
    case Op::kNeg:
      return {negative(one), zero};
    case Op::kAbs:
      return {graph.Apply(Op::kSign, a), zero};
    case Op::kSqrt:
      return {over(graph.Constant(0.5), node), zero};
    case Op::kSin:
      return {graph.Apply(Op::kCos, a), zero};
    case Op::kCos:
      return {negative(graph.Apply(Op::kSin, a)), zero};
    case Op::kTan:
      return {graph.Add(one, square(node)), zero};
    case Op::kTanh:
      return {graph.Sub(one, square(node)), zero};
    case Op::kExp:
      return {node, zero};
    case Op::kLog:
      return {over(one, a), zero};
    case Op::kAtan:
      return {over(one, graph.Add(one, square(a))), zero};
    case Op::kAdd:
      return {one, one};
    case Op::kSub:
      return {one, negative(one)};
    case Op::kGate:
      return {graph.Apply(Op::kGate,
                          graph.Apply(Op::kAbs, graph.Apply(Op::kSign, a)), b),
              a};
    case Op::kMul:
      return {b, a};
    case Op::kDiv:
      return {over(one, b), negative(over(node, b))};
    case Op::kPow:
      return {graph.Mul(b, graph.Apply(Op::kPow, a, graph.Sub(b, one))),
              graph.Mul(node, graph.Apply(Op::kLog, a))};
    case Op::kAtan2: {
      const Node norm = graph.Add(square(a), square(b));
      return {over(b, norm), negative(over(a, norm))};
    }
    case Op::kMin:
      return {above(b, a), above(a, b)};
    case Op::kMax:
      return {above(a, b), above(b, a)};
    default:
      return {zero, zero};
  }
}

std::vector<double> Transposed(const Graph::Product& product) {
  const size_t columns = product.operand.size();
  std::vector<double> transposed(product.matrix.size());
  for (size_t i = 0; i < transposed.size(); ++i) {
    transposed[i % columns * product.rows + i / columns] = product.matrix[i];
  }
  return transposed;
}

}  // namespace

Nodes Pullback(Graph& graph, const Nodes& outputs, const Nodes& weights,
               const Nodes& variables) {
  const Node zero = graph.Constant(0);
  const std::vector<bool> needed = graph.Needed(outputs);
  Nodes adjoint(needed.size(), zero);
  const auto accumulate = [&](Node node, Node weight, Node partial) {
    adjoint[node] = graph.Add(adjoint[node], graph.Dot({weight}, {partial}));
  };
  const Node one = graph.Constant(1);
  for (size_t i = 0; i < outputs.size(); ++i) {
    accumulate(outputs[i], weights[i], one);
  }
  for (auto node = static_cast<Node>(needed.size()) - 1; node >= 0; --node) {
    if (!needed[node]) continue;
    // Copies, here and below, because the graph grows.
    const Graph::Definition definition = graph[node];
    if (Arity(definition.op) > 0 && adjoint[node] != zero) {
      const auto [by_a, by_b] = Partials(graph, node);
      accumulate(definition.a, adjoint[node], by_a);
      accumulate(definition.b, adjoint[node], by_b);
    } else if (definition.op == Op::kProductRow && definition.b == 0) {
      const Graph::Product product = graph.product(definition.a);
      const auto rows = adjoint.begin() + node;
      const Nodes pulled =
          graph.Multiply(Transposed(product), {rows, rows + product.rows});
      for (size_t i = 0; i < pulled.size(); ++i) {
        accumulate(product.operand[i], pulled[i], one);
      }
    }
  }
  Nodes gradient;
  for (const Node variable : variables) gradient.push_back(adjoint[variable]);
  return gradient;
}

}  // namespace nlq
