#include "client/export/realisation.h"

#include <algorithm>
#include <utility>

#include "client/math/matrix.h"
#include "common/lists.h"

namespace nlq {
namespace {

// A table, and what it multiplies.
struct LinearPart {
  Matrix table;
  Nodes operand;
};

// The same product, with the stored numbers r last in place of the entries of
// z.
LinearPart OnStored(const LinearPart& term, const Nodes& z, const Nodes& r,
                    const Matrix& to_policy) {
  Matrix on_z = Matrix::Zero(term.table.rows(), std::ssize(z));
  std::vector<int> others;
  Nodes operand;
  for (int j = 0; j < std::ssize(term.operand); ++j) {
    if (const auto found = std::ranges::find(z, term.operand[j]);
        found != z.end()) {
      on_z.col(found - z.begin()) += term.table.col(j);
    } else {
      others.push_back(j);
      operand.push_back(term.operand[j]);
    }
  }
  return {Beside(Pick(term.table.transpose(), others).transpose(),
                 Product(on_z, to_policy)),
          Join(operand, r)};
}

// z + change + carry, and then what rounding has taken off each sum.
Nodes CompensatedSums(Graph& graph, const Nodes& z, const Nodes& change,
                      const Nodes& carry) {
  const Nodes due = graph.AddScaled(change, 1, carry);
  const Nodes sums = graph.AddScaled(z, 1, due);
  return Join(sums, graph.AddScaled(due, -1, graph.AddScaled(sums, -1, z)));
}

double Operate(Op op, double a, double b) {
  if (op == Op::kAdd) return a + b;
  if (op == Op::kSub) return a - b;
  if (op == Op::kMul) return a * b;
  Graph folding;  // Slower, and knows every operation.
  return folding[folding.Apply(op, folding.Constant(a), folding.Constant(b))]
      .constant;
}

}  // namespace

absl::StatusOr<Realisation> Realise(const StoredPolicy& stored,
                                    Precision precision,
                                    const Coordinates* coordinates) {
  const Policy& policy = stored.policy;
  const int m = policy.memory.size();
  const bool delta = precision == Precision::kSingle;
  Realisation result{precision, coordinates != nullptr};
  Graph& graph = result.graph;
  const Nodes x = graph.Inputs(Realisation::kMeasured, stored.plant.n());
  const Nodes kept = graph.Inputs(Realisation::kStored, delta ? 2 * m : m);
  const Nodes r = Slice(kept, 0, m);
  // Only a nonlinear term in the memory makes these sums part of a step.
  Nodes z = r;
  for (int i = 0; coordinates != nullptr && i < m; ++i) {
    Nodes row;
    for (int j = 0; j < m; ++j) {
      row.push_back(graph.Constant(coordinates->to_policy[i * m + j]));
    }
    z[i] = graph.Dot(row, r);
  }
  // Through the learner's own control law, so that constants fold alike.
  const auto product = [&](Graph&, Block block, const Nodes& operand) {
    LinearPart term{FromRows(Entries(policy, block), std::ssize(operand)),
                    operand};
    if (coordinates != nullptr && block != Block::kStart) {
      term = OnStored(term, z, r, FromRows(coordinates->to_policy, m));
    }
    if (coordinates != nullptr && block != Block::kGains) {
      term.table = Product(FromRows(coordinates->from_policy, m), term.table);
    }
    for (int i = 0; delta && block == Block::kUpdate && i < m; ++i) {
      term.table(
          i, std::ranges::find(term.operand, r[i]) - term.operand.begin()) -= 1;
    }
    result.blocks.push_back(block);
    return graph.MultiplyDense(ToRows(term.table), term.operand);
  };
  NLQ_ASSIGN_OR_RETURN(const Controller controller,
                       Controller::Create(stored.plant, policy, product));
  const Controller::Step step = controller.Respond(graph, z, x);
  result.actions = step.applied;
  result.next = delta
                    ? CompensatedSums(graph, r, step.memory, Slice(kept, m, m))
                    : step.memory;
  result.first = controller.Start(graph, x);
  result.first.resize(kept.size(), graph.Constant(0));
  return result;
}

Interpreter::Interpreter(const Realisation& realisation)
    : realisation_(&realisation),
      for_step_(realisation.graph.Needed(
          Join(realisation.actions, realisation.next))),
      values_(realisation.graph.size()) {}

std::vector<double> Interpreter::Control(const std::vector<double>& x) {
  if (!std::exchange(started_, true)) {
    Evaluate(realisation_->graph.Needed(realisation_->first), x);
    stored_ = Values(realisation_->first);
  }
  Evaluate(for_step_, x);
  stored_ = Values(realisation_->next);
  return Values(realisation_->actions);
}

void Interpreter::Evaluate(const std::vector<bool>& needed,
                           const std::vector<double>& x) {
  const Graph& graph = realisation_->graph;
  for (Node node = 0; node < graph.size(); ++node) {
    if (!needed[node]) continue;
    auto [op, a, b, value] = graph[node];
    if (op == Op::kInput) {
      value = a == Realisation::kMeasured ? x[b] : stored_[b];
    } else if (op == Op::kProductRow) {
      value = ProductRow(graph.product(a), b);
    } else if (op != Op::kConstant) {
      value = Operate(op, values_[a], values_[b]);
    }
    values_[node] = Rounded(value, realisation_->precision);
  }
}

double Interpreter::ProductRow(const Graph::Product& product, int row) const {
  const Precision precision = realisation_->precision;
  const size_t columns = product.operand.size();
  double sum = 0;
  for (size_t j = 0; j < columns; ++j) {
    const double entry = Rounded(product.matrix[row * columns + j], precision);
    sum = Rounded(sum + Rounded(entry * values_[product.operand[j]], precision),
                  precision);
  }
  return sum;
}

std::vector<double> Interpreter::Values(const Nodes& nodes) const {
  std::vector<double> values;
  values.reserve(nodes.size());
  for (const Node node : nodes) values.push_back(values_[node]);
  return values;
}

}  // namespace nlq
