#include "common/functions.h"

#include <cmath>
#include <numbers>

namespace nlq {
namespace {

template <Op kOp>
Function Plain() {
  return {Arity(kOp), [](Graph& graph, const Nodes& in) {
            return graph.Apply(kOp, in.front(), in.back());
          }};
}

Node Over(Graph& graph, Node a, Node b) { return graph.Apply(Op::kDiv, a, b); }

// sqrt(1 - x^2), in a form that keeps its digits near 1.
Node OtherSide(Graph& graph, Node x) {
  const Node one = graph.Constant(1);
  return graph.Apply(Op::kSqrt,
                     graph.Mul(graph.Sub(one, x), graph.Add(one, x)));
}

Node Asin(Graph& graph, const Nodes& in) {
  return graph.Apply(Op::kAtan2, in[0], OtherSide(graph, in[0]));
}

Node Acos(Graph& graph, const Nodes& in) {
  return graph.Apply(Op::kAtan2, OtherSide(graph, in[0]), in[0]);
}

Node Cosh(Graph& graph, const Nodes& in) {
  const Node rising = graph.Apply(Op::kExp, in[0]);
  const Node falling = Over(graph, graph.Constant(1), rising);
  return graph.Mul(graph.Constant(0.5), graph.Add(rising, falling));
}

// A difference of exponentials would lose its digits near 0.
Node Sinh(Graph& graph, const Nodes& in) {
  return graph.Mul(graph.Apply(Op::kTanh, in[0]), Cosh(graph, in));
}

Node Log10(Graph& graph, const Nodes& in) {
  if (const auto x = graph.ConstantValue(in[0])) {
    return graph.Constant(std::log10(*x));
  }
  return Over(graph, graph.Apply(Op::kLog, in[0]),
              graph.Constant(std::numbers::ln10));
}

Node Mod(Graph& graph, const Nodes& in) {
  const Node turns = graph.Apply(Op::kFloor, Over(graph, in[0], in[1]));
  return graph.Sub(in[0], graph.Mul(turns, in[1]));
}

Node Clip(Graph& graph, const Nodes& in) {
  return graph.Apply(Op::kMin, graph.Apply(Op::kMax, in[0], in[1]), in[2]);
}

// The branch that isn't taken may be NaN, as in if(x > 0, sqrt(x), 0).
Node If(Graph& graph, const Nodes& in) {
  const Node yes = graph.Apply(Op::kAbs, graph.Apply(Op::kSign, in[0]));
  const Node no = graph.Sub(graph.Constant(1), yes);
  return graph.Add(graph.Apply(Op::kGate, yes, in[1]),
                   graph.Apply(Op::kGate, no, in[2]));
}

}  // namespace

const std::map<std::string, Function>& Functions() {
  static const std::map<std::string, Function> kFunctions = {
      {"sin", Plain<Op::kSin>()},
      {"cos", Plain<Op::kCos>()},
      {"tan", Plain<Op::kTan>()},
      {"tanh", Plain<Op::kTanh>()},
      {"exp", Plain<Op::kExp>()},
      {"log", Plain<Op::kLog>()},
      {"sqrt", Plain<Op::kSqrt>()},
      {"abs", Plain<Op::kAbs>()},
      {"atan", Plain<Op::kAtan>()},
      {"sign", Plain<Op::kSign>()},
      {"floor", Plain<Op::kFloor>()},
      {"atan2", Plain<Op::kAtan2>()},
      {"min", Plain<Op::kMin>()},
      {"max", Plain<Op::kMax>()},
      {"asin", {1, Asin}},
      {"acos", {1, Acos}},
      {"sinh", {1, Sinh}},
      {"cosh", {1, Cosh}},
      {"log10", {1, Log10}},
      {"mod", {2, Mod}},
      {"clip", {3, Clip}},
      {"if", {3, If}}};
  return kFunctions;
}

Node Less(Graph& graph, Node a, Node b) {
  return graph.Apply(Op::kMax, graph.Apply(Op::kSign, graph.Sub(b, a)),
                     graph.Constant(0));
}

Node Wrap(Graph& graph, Node angle) {
  const Node turn = graph.Constant(2 * std::numbers::pi);
  const Node short_of_pi = graph.Sub(graph.Constant(std::numbers::pi), angle);
  const Node turns = graph.Apply(Op::kFloor, Over(graph, short_of_pi, turn));
  return graph.Add(angle, graph.Mul(turns, turn));
}

absl::StatusOr<Node> Interpolate(Graph& graph, Node x, const Nodes& xs,
                                 const Nodes& ys) {
  if (xs.size() != ys.size()) {
    return BadInput("the table has ", xs.size(), " points and ", ys.size(),
                    " values");
  }
  Node sum = ys[0];
  double low = -HUGE_VAL;
  for (size_t i = 0; i < xs.size(); ++i) {
    const double high = graph.ConstantValue(xs[i]).value_or(NAN);
    if (!std::isfinite(high)) {
      return BadInput("point ", i + 1, " of the table isn't a finite constant");
    }
    if (high <= low) {
      return BadInput("the table isn't sorted: its points must increase, but ",
                      high, " follows ", low);
    }
    if (i > 0) {
      const Node slope =
          Over(graph, graph.Sub(ys[i], ys[i - 1]), graph.Constant(high - low));
      const Node run = graph.Sub(graph.Clip(x, low, high), xs[i - 1]);
      sum = graph.Add(sum, graph.Mul(slope, run));
    }
    low = high;
  }
  return sum;
}

}  // namespace nlq
