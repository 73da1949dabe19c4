#include "server/file/linear_model.h"

#include <algorithm>
#include <cmath>

#include "common/features.h"
#include "common/lists.h"
#include "server/equations/discretise.h"
#include "server/equations/equation_simulator.h"
#include "server/file/dynamics_keys.h"

namespace nlq {
namespace {

absl::StatusOr<bool> IsContinuous(const Section& file) {
  const std::optional<Field> time = file.Find("time");
  if (!time) {
    const std::optional<Field> dt = file.Find("dt");
    if (!dt || dt->IsNull()) return false;
    return dt->Error(
        "a linear model with a sample time is ambiguous: add 'time: discrete' "
        "if it gives the next state, or 'time: continuous' for its derivative");
  }
  const std::string& text = time->value().text;
  if (text != "discrete" && text != "continuous") {
    return time->Expected("discrete or continuous");
  }
  return text == "continuous";
}

}  // namespace

absl::StatusOr<Coefficients> Coefficients::Read(const Field& field, int rows,
                                                int columns,
                                                Vocabulary& words) {
  Coefficients matrix(0, columns);
  int index = -1;
  const auto read = [&](const Field& item) -> absl::StatusOr<double> {
    ++index;
    absl::StatusOr<double> number = item.Number();
    if (number.ok() || columns == 0) return number;
    NLQ_ASSIGN_OR_RETURN(const Node value, words.ParseQuantity(item));
    if (const auto constant = words.graph().ConstantValue(value))
      return *constant;
    matrix.varying.push_back({index / columns, index % columns, value});
    return 0;
  };
  NLQ_ASSIGN_OR_RETURN(matrix.constant, field.Matrix(rows, columns, read));
  return matrix;
}

Coefficients Coefficients::Join(const std::vector<Coefficients>& blocks,
                                int rows) {
  Coefficients joined(0, 0);
  for (ptrdiff_t row = 0; row < rows; ++row) {
    for (const Coefficients& block : blocks) {
      std::copy_n(block.constant.begin() + row * block.columns, block.columns,
                  std::back_inserter(joined.constant));
    }
  }
  for (const Coefficients& block : blocks) {
    for (const auto [row, column, value] : block.varying) {
      joined.varying.push_back({row, joined.columns + column, value});
    }
    joined.columns += block.columns;
  }
  return joined;
}

void Coefficients::Set(const Graph& graph, int row, int column, Node value) {
  if (const std::optional<double> number = graph.ConstantValue(value)) {
    constant[row * columns + column] = *number;
  } else {
    varying.push_back({row, column, value});
  }
}

bool Coefficients::IsZero() const {
  return varying.empty() &&
         std::ranges::count(constant, 0) == std::ssize(constant);
}

Nodes Coefficients::Times(Graph& graph, const Nodes& operand) const {
  Nodes product = graph.Multiply(constant, operand);
  for (const auto [row, column, value] : varying) {
    product[row] = graph.Add(product[row], graph.Mul(value, operand[column]));
  }
  return product;
}

Nodes ActionDeviations(Vocabulary& words, const PlantSpec& spec) {
  return words.graph().Shift(words.Applied(), -1, spec.description.trim);
}

absl::StatusOr<std::unique_ptr<Simulator>> SimulateLinear(
    const Section& file, const LinearModel& model, Vocabulary& words,
    const PlantSpec& spec) {
  const Description& plant = spec.description;
  Graph& graph = words.graph();
  NLQ_ASSIGN_OR_RETURN(const bool continuous, IsContinuous(file));
  const Nodes dx = Deviations(plant, words.States(), graph);
  const Nodes du = ActionDeviations(words, spec);
  const Coefficients linear = Coefficients::Join({model.a, model.b}, plant.n());
  const bool exact = continuous && plant.dt > 0 && model.c.IsZero() &&
                     linear.varying.empty() && !file.Find("substeps");
  Nodes side;
  if (exact) {
    const std::vector<double> step =
        Discretise(linear.constant, plant.n(), spec.actuators, plant.dt);
    if (!std::ranges::all_of(step, [](double x) { return std::isfinite(x); })) {
      return file.Find("dt")->Error("the model overflows within one step");
    }
    Nodes operand = Join(dx, du);
    for (int i = 0; i < plant.p() && step.size() > linear.constant.size();
         ++i) {
      operand.push_back(graph.Sub(graph.Input(Instant::kLate, i),
                                  graph.Constant(plant.trim[i])));
    }
    side = graph.Multiply(step, operand);
  } else {
    side = Coefficients::Join({model.a, model.c, model.b}, plant.n())
               .Times(graph, Join(dx, model.phi, du));
  }
  const bool integrated = continuous && !exact;
  if (!integrated) side = graph.Shift(side, 1, plant.setpoint);
  NLQ_ASSIGN_OR_RETURN(const Formula right_side,
                       words.CompilePhysics(file.field(), side));
  if (exact) return MakeEquationSimulator(Stepper({right_side}, spec));
  return Simulate(file, spec, {right_side, continuous});
}

}  // namespace nlq
