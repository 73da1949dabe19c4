#include "common/compute/graph.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nlq {
namespace {

// Past this, repeated multiplication loses more accuracy than pow.
constexpr int kMaxWholePower = 8;

double Fold(Op op, double a, double b) {
  switch (op) {
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::abs(a);
    case Op::kSign:
      return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kSin:
      return std::sin(a);
    case Op::kCos:
      return std::cos(a);
    case Op::kTan:
      return std::tan(a);
    case Op::kTanh:
      return std::tanh(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kAtan:
      return std::atan(a);
    case Op::kFloor:
      return std::floor(a);
    case Op::kGate:
      return a == 0 ? 0 : a * b;
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return a / b;
    case Op::kPow:
      return std::pow(a, b);
    case Op::kAtan2:
      return std::atan2(a, b);
    case Op::kMin:
      return std::isnan(b) ? b : std::min(a, b);
    case Op::kMax:
      return std::isnan(b) ? b : std::max(a, b);
    default:
      return NAN;
  }
}

}  // namespace

int Arity(Op op) {
  if (op < Op::kNeg || op == Op::kProductRow) return 0;
  return op < Op::kAdd ? 1 : 2;
}

Node Graph::Intern(const Definition& definition) {
  const auto [entry, is_new] =
      known_.try_emplace({definition.op, definition.a, definition.b,
                          std::bit_cast<uint64_t>(definition.constant)},
                         size());
  if (is_new) nodes_.push_back(definition);
  return entry->second;
}

Node Graph::Constant(double value) {
  return Intern({.op = Op::kConstant, .constant = value});
}

Node Graph::Input(int bank, int row) { return Intern({Op::kInput, bank, row}); }

Nodes Graph::Inputs(int bank, int rows) {
  Nodes inputs(rows);
  for (int row = 0; row < rows; ++row) inputs[row] = Input(bank, row);
  return inputs;
}

std::optional<double> Graph::ConstantValue(Node node) const {
  if (nodes_[node].op != Op::kConstant) return std::nullopt;
  return nodes_[node].constant;
}

Node Graph::WholePower(Node base, int exponent) {
  if (exponent < 0) {
    return Apply(Op::kDiv, Constant(1), WholePower(base, -exponent));
  }
  if (exponent == 0) return Constant(1);
  const Node half = WholePower(base, exponent / 2);
  return exponent % 2 == 0 ? Mul(half, half) : Mul(Mul(half, half), base);
}

std::optional<Node> Graph::Simplify(Op op, Node a, Node b) {
  const std::optional<double> left = ConstantValue(a);
  const std::optional<double> right = ConstantValue(b);
  if (left && right) return Constant(Fold(op, *left, *right));
  const auto negated = [this](Node node) {
    return nodes_[node].op == Op::kNeg;
  };
  switch (op) {
    case Op::kNeg:
      if (negated(a)) return nodes_[a].a;
      break;
    case Op::kAdd:
      if (left == 0) return b;
      if (right == 0) return a;
      if (negated(b)) return Sub(a, nodes_[b].a);
      if (negated(a)) return Sub(b, nodes_[a].a);
      break;
    case Op::kSub:
      if (right == 0) return a;
      if (left == 0) return Apply(Op::kNeg, b);
      if (negated(b)) return Add(a, nodes_[b].a);
      break;
    case Op::kMul:
      if (left == 1) return b;
      if (right == 1) return a;
      if (left == -1) return Apply(Op::kNeg, b);
      if (right == -1) return Apply(Op::kNeg, a);
      // A sign moved outward is usually absorbed by a sum.
      if (negated(a)) return Apply(Op::kNeg, Mul(nodes_[a].a, b));
      if (negated(b)) return Apply(Op::kNeg, Mul(a, nodes_[b].a));
      break;
    case Op::kDiv:
      if (right == 1) return a;
      break;
    case Op::kGate:
      if (left == 0) return Constant(0);
      if (left == 1) return b;
      break;
    case Op::kPow:
      if (right == 0.5) return Apply(Op::kSqrt, a);
      if (right && std::abs(*right) <= kMaxWholePower &&
          *right == std::trunc(*right)) {
        return WholePower(a, static_cast<int>(*right));
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

Node Graph::Apply(Op op, Node a, Node b) {
  if (Arity(op) == 1) b = a;
  if (const std::optional<Node> simpler = Simplify(op, a, b)) return *simpler;
  if ((op == Op::kAdd || op == Op::kMul) && a > b) std::swap(a, b);
  return Intern({op, a, b});
}

Node Graph::Clip(Node a, double min, double max) {
  if (std::isfinite(min)) a = Apply(Op::kMax, a, Constant(min));
  if (std::isfinite(max)) a = Apply(Op::kMin, a, Constant(max));
  return a;
}

Nodes Graph::AddScaled(const Nodes& a, double scale, const Nodes& b) {
  Nodes sum(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    sum[i] = Add(a[i], Mul(Constant(scale), b[i]));
  }
  return sum;
}

Nodes Graph::Shift(const Nodes& a, double scale, std::span<const double> b) {
  Nodes sum(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    sum[i] = Add(a[i], Constant(scale * b[i]));
  }
  return sum;
}

Node Graph::Dot(const Nodes& a, const Nodes& b) {
  Node sum = Constant(0);
  for (size_t i = 0; i < a.size(); ++i) {
    if (ConstantValue(a[i]) == 0 || ConstantValue(b[i]) == 0) continue;
    sum = Add(sum, Mul(a[i], b[i]));
  }
  return sum;
}

Nodes Graph::Multiply(std::span<const double> matrix, const Nodes& operand) {
  // An entry of a dense product costs about a quarter of an instruction.
  const size_t nonzeros = matrix.size() - std::ranges::count(matrix, 0.0);
  const size_t rows = matrix.size() / operand.size();
  if (nonzeros > std::max(rows, matrix.size() / 4)) {
    return MultiplyDense(matrix, operand);
  }
  Nodes result(rows, Constant(0));
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (matrix[i] == 0) continue;
    Node& sum = result[i / operand.size()];
    sum = Add(sum, Mul(Constant(matrix[i]), operand[i % operand.size()]));
  }
  return result;
}

Nodes Graph::MultiplyDense(std::span<const double> matrix,
                           const Nodes& operand) {
  return AddProduct({.rows = static_cast<int>(matrix.size() / operand.size()),
                     .operand = operand,
                     .matrix = {matrix.begin(), matrix.end()}});
}

Nodes Graph::MultiplyByInput(int bank, int rows, const Nodes& operand) {
  return AddProduct({.rows = rows, .operand = operand, .bank = bank});
}

Nodes Graph::AddProduct(Product product) {
  product.first_row = size();
  Nodes rows(product.rows);
  for (int row = 0; row < product.rows; ++row) {
    rows[row] = size();
    nodes_.push_back(
        {Op::kProductRow, static_cast<int>(products_.size()), row});
  }
  products_.push_back(std::move(product));
  return rows;
}

std::vector<bool> Graph::Needed(const Nodes& outputs) const {
  std::vector<bool> needed(size());
  for (const Node output : outputs) needed[output] = true;
  for (Node node = size() - 1; node >= 0; --node) {
    if (!needed[node]) continue;
    const Definition& definition = nodes_[node];
    if (Arity(definition.op) > 0) {
      needed[definition.a] = true;
      needed[definition.b] = true;
    } else if (definition.op == Op::kProductRow) {
      // A product is computed whole, at its first row.
      const Product& whole = products_[definition.a];
      needed[whole.first_row] = true;
      if (node != whole.first_row) continue;
      for (const Node entry : whole.operand) needed[entry] = true;
    }
  }
  return needed;
}

}  // namespace nlq
