#include "server/file/equation_keys.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/expression.h"
#include "common/file/signals.h"
#include "common/text.h"
#include "server/file/dynamics_keys.h"

namespace nlq {
namespace {

constexpr size_t kMaxEquationBytes = 4 << 20;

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
  for (const Value& item : field.value().items()) bytes += item.text.size();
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

absl::StatusOr<std::unique_ptr<Simulator>> ReadEquationPlant(
    const Section& file, PlantSpec& spec) {
  const bool continuous = file.Find("derivatives").has_value();
  NLQ_ASSIGN_OR_RETURN(const Field field,
                       file.Require(continuous ? "derivatives" : "next"));
  NLQ_ASSIGN_OR_RETURN(const auto equations, ReadExpressions(field));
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
