#include "common/compute/program.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace nlq {
namespace {

// A product this small is quicker among the other arithmetic than in a kernel.
constexpr int kMostUnrolledRows = 12;
constexpr size_t kMostUnrolledEntries = 128;

// An instruction whose rows have no places yet.
struct Operation {
  uint8_t code;
  Nodes results;
  Nodes operands;
};

// Chooses the operations that compute the outputs, in the graph's order.
class Selector {
 public:
  Selector(const Graph& graph, const Nodes& outputs)
      : graph_(graph), needed_(graph.Needed(outputs)), uses_(graph.size()) {
    for (const Node output : outputs) ++uses_[output];
    for (Node node = 0; node < graph.size(); ++node) {
      if (!needed_[node]) continue;
      for (const Node operand : Plain(node).operands) ++uses_[operand];
      if (graph[node].op == Op::kSin) sines_[graph[node].a] = node;
      if (graph[node].op == Op::kCos) cosines_[graph[node].a] = node;
    }
  }

  // Backwards, so that a sum claims its product before that is reached.
  std::vector<Operation> Select() {
    std::vector<Operation> operations;
    for (Node node = graph_.size() - 1; node >= 0; --node) {
      if (!needed_[node]) continue;
      Operation operation = Fused(node);
      if (!operation.results.empty())
        operations.push_back(std::move(operation));
    }
    std::ranges::reverse(operations);
    return operations;
  }

 private:
  bool IsNan(Node node) const {
    return std::isnan(graph_.ConstantValue(node).value_or(0));
  }
  bool IsNumber(Node node) const {
    return !std::isnan(graph_.ConstantValue(node).value_or(NAN));
  }

  Operation Plain(Node node) const {
    const auto& [op, a, b, constant] = graph_[node];
    if (Arity(op) == 1) return {CodeOf(op), {node}, {a}};
    if ((op == Op::kMin || op == Op::kMax) && (IsNumber(b) || IsNan(a)))
      return {CodeOf(op), {node}, {b, a}};
    if (Arity(op) == 2) return {CodeOf(op), {node}, {a, b}};
    if (op != Op::kProductRow || b != 0) return {};
    const Graph::Product& product = graph_.product(a);
    Nodes rows(product.rows);
    for (int row = 0; row < product.rows; ++row) rows[row] = node + row;
    return {kProduct, rows, product.operand};
  }

  Operation Fused(Node node) {
    const auto& [op, a, b, constant] = graph_[node];
    if (op == Op::kAdd || op == Op::kSub) {
      if (ClaimProduct(b)) {
        return {op == Op::kAdd ? kMulAdd : kNegMulAdd,
                {node},
                {graph_[b].a, graph_[b].b, a}};
      }
      if (ClaimProduct(a)) {
        return {op == Op::kAdd ? kMulAdd : kMulSub,
                {node},
                {graph_[a].a, graph_[a].b, b}};
      }
    }
    if ((op == Op::kSin || op == Op::kCos) && sines_.contains(a) &&
        cosines_.contains(a)) {
      if (node != std::min(sines_[a], cosines_[a])) return {};
      return {kSinCos, {sines_[a], cosines_[a]}, {a}};
    }
    return Plain(node);
  }

  bool ClaimProduct(Node node) {
    if (graph_[node].op != Op::kMul || uses_[node] != 1) return false;
    needed_[node] = false;
    return true;
  }

  const Graph& graph_;
  std::vector<bool> needed_;
  std::vector<int> uses_;
  std::map<Node, Node> sines_, cosines_;  // By argument.
};

bool IsFunctionCall(const Operation& operation) {
  const uint8_t code = operation.code;
  return (code >= CodeOf(Op::kSin) && code <= CodeOf(Op::kFloor)) ||
         code == CodeOf(Op::kPow) || code == CodeOf(Op::kAtan2) ||
         code == kSinCos;
}

// Each call ends a loop of machine code, and waits on its own long series. So
// nearby calls that don't depend on each other are made one after another.
void GroupFunctionCalls(const Graph& graph,
                        std::vector<Operation>& operations) {
  constexpr ptrdiff_t kReach = 16;  // Farther moves would keep many rows alive.
  std::vector<bool> pending(graph.size());
  const auto set_pending = [&](const Operation& operation, bool value) {
    for (const Node result : operation.results) pending[result] = value;
  };
  const auto is_ready_call = [&](const Operation& operation) {
    return IsFunctionCall(operation) &&
           std::ranges::none_of(operation.operands, [&](Node operand) -> bool {
             return pending[operand];
           });
  };
  for (const Operation& operation : operations) set_pending(operation, true);
  for (auto next = operations.begin(); next != operations.end();) {
    const Operation& done = *next++;
    set_pending(done, false);
    if (!IsFunctionCall(done)) continue;
    const auto last = next + std::min(kReach, operations.end() - next);
    if (const auto call = std::find_if(next, last, is_ready_call); call != last)
      std::rotate(next, call, call + 1);
  }
}

// Gives each row a place, and writes the instructions.
class Assembler {
 public:
  explicit Assembler(const Graph& graph)
      : graph_(graph), places_(graph.size()), reads_left_(graph.size()) {}

  Program Assemble(const std::vector<Operation>& operations,
                   const std::vector<Nodes>& outputs) && {
    std::vector<std::pair<Node, Place>> copies;
    for (size_t k = 0; k < outputs.size(); ++k) {
      for (size_t row = 0; row < outputs[k].size(); ++row) {
        const Node node = outputs[k][row];
        const Place place(kFirstOutputBank + static_cast<int>(k), row);
        if (graph_[node].op <= Op::kInput || places_[node]) {
          copies.emplace_back(node, place);
        } else {
          places_[node] = place;
        }
      }
    }
    for (const Operation& operation : operations) {
      for (const Node operand : operation.operands) ++reads_left_[operand];
    }
    for (const Operation& operation : operations) {
      if (operation.code == kProduct) {
        EmitProduct(operation);
      } else if (operation.code == CodeOf(Op::kSign)) {
        EmitSign(operation);
      } else {
        Emit(operation);
      }
      Release(operation);
    }
    for (const auto& [node, place] : copies) EmitCopy(PlaceOf(node), place);
    program_.work += operations.size() + copies.size();
    return std::move(program_);
  }

 private:
  Place NewScratch() {
    if (free_.empty()) return {kScratchBank, program_.scratch_rows++};
    const Place place = free_.back();
    free_.pop_back();
    return place;
  }

  Place NewConstant(double value) {
    program_.constants.emplace_back(value);
    return {kConstantBank, program_.constants.size() - 1};
  }

  Place NewPlace(Node node) {
    const Graph::Definition& definition = graph_[node];
    if (definition.op == Op::kInput) {
      return {kFirstInputBank + definition.a,
              static_cast<size_t>(definition.b)};
    }
    if (definition.op != Op::kConstant) return NewScratch();
    return NewConstant(definition.constant);
  }

  Place PlaceOf(Node node) {
    std::optional<Place>& place = places_[node];
    if (!place) place = NewPlace(node);
    return *place;
  }

  void Emit(const Operation& operation) {
    Instruction instruction{operation.code};
    for (size_t k = 0; k < operation.operands.size(); ++k) {
      const Node operand = operation.operands[k];
      instruction.in[k] = PlaceOf(operand);
      if (instruction.in[k].bank() == kScratchBank &&
          reads_left_[operand] ==
              std::ranges::count(operation.operands, operand)) {
        instruction.last_reads |= 1 << k;
      }
    }
    if (operation.code == kSinCos) {
      instruction.in[2] = PlaceOf(operation.results[1]);
    }
    instruction.out = PlaceOf(operation.results[0]);
    program_.instructions.push_back(instruction);
  }

  void EmitCopy(Place from, Place to) {
    program_.instructions.push_back({.code = kCopy, .out = to, .in = {from}});
  }

  // Scales any number from 1e-308 up past 1, and clips it.
  void EmitSign(const Operation& operation) {
    const Place out = PlaceOf(operation.results[0]);
    const auto apply = [&](Op op, Place a, double b) {
      program_.instructions.push_back(
          {.code = CodeOf(op),
           .last_reads = static_cast<uint16_t>(a == out ? 0b10 : 0),
           .out = out,
           .in = {NewConstant(b), a}});
    };
    apply(Op::kMul, PlaceOf(operation.operands[0]), 0x1p1023);
    apply(Op::kMin, out, 1);
    apply(Op::kMax, out, -1);
  }

  // The same sums in the same order as the kernel's, as multiply-adds.
  void Unroll(const Graph::Product& product, const Operation& operation) {
    const size_t columns = product.operand.size();
    for (size_t column = 0; column < columns; ++column) {
      for (int row = 0; row < product.rows; ++row) {
        const size_t entry = row * columns + column;
        const Place sum = PlaceOf(operation.results[row]);
        program_.instructions.push_back(
            {.code = kMulAdd,
             .last_reads = static_cast<uint16_t>(column > 0 ? 0b100 : 0),
             .out = sum,
             .in = {PlaceOf(product.operand[column]),
                    product.bank ? Place(kFirstInputBank + *product.bank, entry)
                                 : NewConstant(product.matrix[entry]),
                    column > 0 ? sum : Place(kConstantBank, kZero)}});
      }
    }
  }

  void EmitProduct(const Operation& operation) {
    const Graph::Product& product =
        graph_.product(graph_[operation.results[0]].a);
    program_.work += product.rows * product.operand.size() / 4;
    if (product.rows <= kMostUnrolledRows &&
        product.rows * product.operand.size() <= kMostUnrolledEntries &&
        !product.operand.empty()) {
      Unroll(product, operation);
      return;
    }
    ProductInstruction instruction{.matrix = product.matrix,
                                   .bank = product.bank};
    std::vector<Place> borrowed;
    for (const Node operand : operation.operands) {
      Place place = PlaceOf(operand);
      if (place.bank() == kConstantBank) {
        borrowed.push_back(NewScratch());
        EmitCopy(place, borrowed.back());
        place = borrowed.back();
      }
      instruction.operand.push_back(place);
    }
    for (const Node row : operation.results) {
      instruction.out.push_back(PlaceOf(row));
    }
    free_.append_range(borrowed);
    program_.products.push_back(std::move(instruction));
    program_.instructions.push_back({kProduct});
  }

  // Frees the scratch rows that nothing after `operation` reads.
  void Release(const Operation& operation) {
    const auto free_if_dead = [&](Node node) {
      const Place place = PlaceOf(node);
      if (reads_left_[node] == 0 && place.bank() == kScratchBank) {
        free_.push_back(place);
      }
    };
    for (const Node operand : operation.operands) {
      --reads_left_[operand];
      free_if_dead(operand);
    }
    for (const Node result : operation.results) free_if_dead(result);
  }

  const Graph& graph_;
  Program program_;
  std::vector<std::optional<Place>> places_;
  std::vector<int> reads_left_;
  std::vector<Place> free_;
};

}  // namespace

Program Compile(const Graph& graph, const std::vector<Nodes>& outputs) {
  Nodes all;
  for (const Nodes& output : outputs) {
    all.append_range(output);
  }
  std::vector<Operation> operations = Selector(graph, all).Select();
  GroupFunctionCalls(graph, operations);
  return Assembler(graph).Assemble(operations, outputs);
}

}  // namespace nlq
