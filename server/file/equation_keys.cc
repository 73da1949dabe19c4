#include "server/file/equation_keys.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/expression.h"
#include "common/features.h"
#include "common/file/signals.h"
#include "common/limits.h"
#include "common/text.h"
#include "server/equations/equation_simulator.h"
#include "server/equations/step_check.h"
#include "server/file/spec_keys.h"

namespace nlq {
namespace {

constexpr size_t kMaxEquationBytes = 4 << 20;

// A dimension, and the field that shows it.
struct Dimension {
  Field source;
  int size;
};

absl::Status ReadKnownPlant(const Section& file, const Dimension& n,
                            Dimension p, PlantSpec& spec) {
  if (const auto actions = file.Find("actions"))
    p = {*actions, actions->Count()};
  if (n.size < 1 || n.size > kMaxStates) {
    return n.source.Error("expected 1 to ", kMaxStates, " states, got ",
                          n.size);
  }
  if (p.size < 1 || p.size > kMaxActions) {
    return p.source.Error("expected 1 to ", kMaxActions, " actions, got ",
                          p.size);
  }
  Description& plant = spec.description;
  plant.states = DefaultNames("x", n.size);
  plant.actions = DefaultNames("u", p.size);
  plant.accepts_starts = true;
  NLQ_RETURN_IF_ERROR(ReadNames(file, plant));
  NLQ_RETURN_IF_ERROR(file.Require("initial_state").status());
  NLQ_RETURN_IF_ERROR(file.Require("Q").status());
  return ReadSpec(file, spec);
}

absl::StatusOr<std::unique_ptr<Simulator>> Simulate(const Section& file,
                                                    const PlantSpec& spec,
                                                    Dynamics dynamics) {
  const Description& plant = spec.description;
  const std::optional<Field> dt = file.Find("dt");
  if (dynamics.continuous && plant.dt == 0) {
    return file.field().Error("continuous time needs the sample time 'dt'");
  }
  if (const auto substeps = file.Find("substeps")) {
    if (!dynamics.continuous) {
      return substeps->Error("this key applies only in continuous time");
    }
    NLQ_ASSIGN_OR_RETURN(dynamics.substeps,
                         substeps->WholeNumber(1, kMaxSubsteps));
  }
  NLQ_ASSIGN_OR_RETURN(Stepper stepper, Stepper::Compile(dynamics, plant));
  if (dynamics.continuous && dt && spec.initial_state) {
    NLQ_RETURN_IF_ERROR(
        dt->Blame(CheckStepSize(dynamics, plant, *spec.initial_state)));
  }
  return MakeEquationSimulator(std::move(stepper));
}

absl::StatusOr<bool> IsContinuous(const Section& file) {
  const std::optional<Field> time = file.Find("time");
  if (!time) {
    const std::optional<Field> dt = file.Find("dt");
    if (!dt || dt->IsNull()) return false;
    return dt->Error(
        "matrices with a sample time are ambiguous: add 'time: discrete' if "
        "they give the next state, or 'time: continuous' for its derivative");
  }
  const std::string& text = time->value().text;
  if (text != "discrete" && text != "continuous") {
    return time->Expected("discrete or continuous");
  }
  return text == "continuous";
}

absl::StatusOr<std::vector<double>> ReadC(const Section& file, int n, int d) {
  const std::optional<Field> field = file.Find("C");
  if (!field) return std::vector<double>(static_cast<size_t>(n) * d);
  absl::StatusOr<std::vector<double>> c = field->Matrix(n, d);
  if (c.ok()) return c;
  return BadInput(c.status().message(),
                  ". C is not an output matrix: it multiplies the basis, in "
                  "x' = A x + C phi(x) + B u, and has a row for each state and "
                  "a column for each of the ",
                  d,
                  " basis terms. Every state is measured; to weigh outputs "
                  "y = C x, give Q = C' C");
}

// [A C B], which multiplies (x - setpoint, phi(x), u - trim).
absl::StatusOr<std::vector<double>> ReadMatrices(const Section& file,
                                                 const Field& a_field,
                                                 const Field& b_field,
                                                 const Description& plant) {
  const int n = plant.n();
  NLQ_ASSIGN_OR_RETURN(const auto a, a_field.Matrix(n, n));
  NLQ_ASSIGN_OR_RETURN(const auto b, b_field.Matrix(n, plant.p()));
  NLQ_ASSIGN_OR_RETURN(const auto c,
                       ReadC(file, n, static_cast<int>(plant.basis.size())));
  std::vector<double> joined;
  for (int row = 0; row < n; ++row) {
    for (const std::vector<double>* block : {&a, &c, &b}) {
      const auto width = static_cast<ptrdiff_t>(block->size() / n);
      const auto first = block->begin() + row * width;
      joined.insert(joined.end(), first, first + width);
    }
  }
  return joined;
}

absl::StatusOr<std::map<std::string, double>> ReadParameters(
    const Section& file, const Description& plant) {
  std::map<std::string, double> parameters;
  const std::optional<Field> field = file.Find("parameters");
  if (!field || field->Count() == 0) return parameters;
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(*field));
  std::vector<std::string> names = plant.Names();
  for (const auto& [name, value, line] : section.entries()) {
    if (value.IsNull() && NameLength(name) == 0) {
      return value.Error("this is not a name; is there a decimal comma?");
    }
    NLQ_ASSIGN_OR_RETURN(parameters[name], value.Number());
    names.push_back(name);
  }
  NLQ_RETURN_IF_ERROR(field->Blame(ValidateNames(names)));
  return parameters;
}

// With default names, one more than the last of u0, u1, ... that is used.
int CountActions(const std::vector<std::string>& equations) {
  static const LazyRE2 kAction = {R"(\bu(\d{1,6})\b)"};
  int count = 1;
  for (const std::string& equation : equations) {
    re2::StringPiece rest(equation);
    for (int index = 0; RE2::FindAndConsume(&rest, *kAction, &index);) {
      count = std::max(count, index + 1);
    }
  }
  return count;
}

absl::Status CheckEquations(const Field& field, const Section& file) {
  size_t bytes = 0;
  for (const Field& item : field.Items()) {
    const std::string& text = item.value().text;
    bytes += text.size();
    if (!item.value().quoted && field.Count() > 1 &&
        std::ranges::count(text, '(') > std::ranges::count(text, ')')) {
      return item.Error(
          "a '(' is not closed in \"", text.substr(0, 80),
          "\"; inside [ ], an expression with a comma needs quotes");
    }
  }
  if (bytes > kMaxEquationBytes) {
    return field.Error("the equations have ", bytes,
                       " bytes, and the limit is ", kMaxEquationBytes);
  }
  const std::optional<Field> states = file.Find("states");
  if (states && states->IsList() && states->Count() != field.Count()) {
    return field.Error("expected one expression for each of the ",
                       states->Count(), " states, got ", field.Count());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(const Section& file,
                                                           PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(const Field a, file.Require("A"));
  NLQ_ASSIGN_OR_RETURN(const Field b, file.Require("B"));
  const int n = a.Count();
  // With the rows read first, a fault in them isn't blamed on another key.
  if (n > 0 && n <= kMaxStates) NLQ_RETURN_IF_ERROR(a.Matrix(n, n).status());
  const int p = b.IsNested() ? b.Items()[0].Count() : n == 1 ? b.Count() : 1;
  NLQ_RETURN_IF_ERROR(ReadKnownPlant(file, {a, n}, {b, p}, spec));
  const Description& plant = spec.description;
  NLQ_ASSIGN_OR_RETURN(const auto matrix, ReadMatrices(file, a, b, plant));
  NLQ_ASSIGN_OR_RETURN(const bool continuous, IsContinuous(file));
  const auto right_side = [&](Graph& graph, const Nodes& x,
                              const Nodes& u) -> absl::StatusOr<Nodes> {
    NLQ_ASSIGN_OR_RETURN(Nodes operand,
                         AddFeatures(plant, plant.basis, x, graph));
    const Nodes du = graph.Shift(u, -1, plant.trim);
    operand.insert(operand.end(), du.begin(), du.end());
    const Nodes side = graph.Multiply(matrix, operand);
    return continuous ? side : graph.Shift(side, 1, plant.setpoint);
  };
  return Simulate(file, spec, {right_side, continuous});
}

absl::StatusOr<std::unique_ptr<Simulator>> ReadEquationPlant(
    const Section& file, PlantSpec& spec) {
  const bool continuous = file.Find("derivatives").has_value();
  NLQ_ASSIGN_OR_RETURN(const Field field,
                       file.Require(continuous ? "derivatives" : "next"));
  NLQ_ASSIGN_OR_RETURN(const auto equations, field.Texts());
  NLQ_RETURN_IF_ERROR(CheckEquations(field, file));
  NLQ_RETURN_IF_ERROR(ReadKnownPlant(file, {field, field.Count()},
                                     {field, CountActions(equations)}, spec));
  const Description& plant = spec.description;
  NLQ_ASSIGN_OR_RETURN(const auto parameters, ReadParameters(file, plant));
  const auto right_side = [&](Graph& graph, const Nodes& x,
                              const Nodes& u) -> absl::StatusOr<Nodes> {
    Scope scope;
    Bind(scope, plant.states, x);
    Bind(scope, plant.actions, u);
    for (const auto& [name, value] : parameters) {
      scope[name] = graph.Constant(value);
    }
    Nodes side;
    for (const Field& item : field.Items()) {
      const auto node = ParseExpression(item.value().text, scope, graph);
      if (!node.ok()) {
        return item.Error("in the expression for '", plant.states[side.size()],
                          "', ", node.status().message());
      }
      side.push_back(*node);
    }
    return side;
  };
  return Simulate(file, spec, {right_side, continuous});
}

}  // namespace nlq
