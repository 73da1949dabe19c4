#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

namespace nlq {

enum class Op : uint8_t {
  kConstant,
  kInput,
  // Of a.
  kNeg,
  kAbs,
  kSign,
  kSqrt,
  kSin,
  kCos,
  kTan,
  kTanh,
  kExp,
  kLog,
  kAtan,
  kFloor,
  // Of a and b. kMin and kMax pass NaN on.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kAtan2,
  kMin,
  kMax,
  kGate,  // 0 where a is 0, whatever b is, and otherwise a b.
  // Row b of product a.
  kProductRow,
};

// How many of a node's a and b are nodes: 0, 1 or 2.
int Arity(Op op);

// An index into a Graph. A node's operands come before it.
using Node = int;
using Nodes = std::vector<Node>;

// Arithmetic on one episode's numbers, to be compiled to a Tape. Equal
// subexpressions are one node, constants are folded, and small whole powers
// become multiplications.
class Graph {
 public:
  struct Definition {
    Op op;
    int a = 0;  // For kInput, the bank.
    int b = 0;  // For kInput, the row. Equal to a if there is one operand.
    double constant = 0;
  };

  // A matrix times a vector of nodes.
  struct Product {
    int rows;
    Nodes operand;
    std::vector<double> matrix;  // Row by row, unless it is read from a bank.
    std::optional<int> bank;
    Node first_row;  // The others follow it.
  };

  Node Constant(double value);
  // Banks number the tiles that are passed to Tape::Run.
  Node Input(int bank, int row);
  Nodes Inputs(int bank, int rows);

  Node Apply(Op op, Node a, Node b = 0);
  Node Add(Node a, Node b) { return Apply(Op::kAdd, a, b); }
  Node Sub(Node a, Node b) { return Apply(Op::kSub, a, b); }
  Node Mul(Node a, Node b) { return Apply(Op::kMul, a, b); }
  Node Clip(Node a, double min, double max);

  // Entry by entry: a + scale * b, for nodes or for constants b.
  Nodes AddScaled(const Nodes& a, double scale, const Nodes& b);
  Nodes Shift(const Nodes& a, double scale, std::span<const double> b);
  Node Dot(const Nodes& a, const Nodes& b);

  // `matrix` (row by row, with operand.size() columns) times `operand`. A
  // sparse matrix costs only its nonzero entries.
  Nodes Multiply(std::span<const double> matrix, const Nodes& operand);
  // These two round alike, whatever the entries. In the second, each episode
  // has a matrix of its own, row by row in the input `bank`.
  Nodes MultiplyDense(std::span<const double> matrix, const Nodes& operand);
  Nodes MultiplyByInput(int bank, int rows, const Nodes& operand);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Definition& operator[](Node node) const { return nodes_[node]; }
  const Product& product(int index) const { return products_[index]; }
  std::optional<double> ConstantValue(Node node) const;

  // For each node, whether `outputs` depend on it.
  std::vector<bool> Needed(const Nodes& outputs) const;

 private:
  Node Intern(const Definition& definition);
  std::optional<Node> Simplify(Op op, Node a, Node b);
  Node WholePower(Node base, int exponent);
  Nodes AddProduct(Product product);

  std::vector<Definition> nodes_;
  std::vector<Product> products_;
  std::map<std::tuple<Op, int, int, uint64_t>, Node> known_;
};

}  // namespace nlq
