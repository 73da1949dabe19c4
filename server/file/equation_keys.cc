#include "server/file/equation_keys.h"

#include <re2/re2.h>

#include <algorithm>

#include "common/file/signals.h"
#include "server/file/dynamics_keys.h"
#include "server/file/spec_keys.h"

namespace nlq {
namespace {

// With default names, one more than the last of u0, u1, ... that is used.
int CountActions(const Value& value) {
  static const LazyRE2 kAction = {R"(\bu(\d{1,6})\b)"};
  int count = 1;
  re2::StringPiece rest(value.text);
  for (int index = 0; RE2::FindAndConsume(&rest, *kAction, &index);) {
    count = std::max(count, index + 1);
  }
  const size_t stride = value.kind == Value::Kind::kMap ? 2 : 1;
  for (size_t i = stride - 1; i < value.items().size(); i += stride) {
    count = std::max(count, CountActions(value.items()[i]));
  }
  return count;
}

// One for each state, and the states' names if those are its keys.
struct Equations {
  std::vector<Field> fields;
  std::vector<std::string> names;
};

absl::StatusOr<Equations> ReadMap(const Field& field,
                                  const std::optional<Field>& states) {
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(field));
  Equations equations;
  for (const auto& [name, value, line] : section.entries()) {
    NLQ_RETURN_IF_ERROR(ExpectWholeExpression(value));
    equations.names.push_back(name);
    equations.fields.push_back(value);
  }
  if (!states) {
    NLQ_RETURN_IF_ERROR(field.Blame(ValidateNames(equations.names)));
    return equations;
  }
  NLQ_ASSIGN_OR_RETURN(equations.names, states->Texts());
  NLQ_RETURN_IF_ERROR(ExpectDimension({*states, states->Count()}, "states"));
  NLQ_RETURN_IF_ERROR(Section::Open(field, equations.names).status());
  equations.fields.clear();
  for (const std::string& name : equations.names) {
    NLQ_ASSIGN_OR_RETURN(const Field equation, section.Require(name));
    equations.fields.push_back(equation);
  }
  return equations;
}

absl::StatusOr<Equations> ReadEquations(const Field& field,
                                        const Section& file) {
  const std::optional<Field> states = file.Find("states");
  if (field.IsMap()) return ReadMap(field, states);
  NLQ_RETURN_IF_ERROR(ReadExpressions(field).status());
  if (states && states->IsList() && states->Count() != field.Count()) {
    return field.Error("expected one expression for each of the ",
                       states->Count(), " states, got ", field.Count());
  }
  return Equations{field.Items()};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadEquationPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  const bool continuous = file.Find("derivatives").has_value();
  NLQ_ASSIGN_OR_RETURN(const Field field,
                       file.Require(continuous ? "derivatives" : "next"));
  NLQ_ASSIGN_OR_RETURN(const Equations equations, ReadEquations(field, file));
  int p = CountActions(field.value());
  if (const auto definitions = file.Find("definitions")) {
    p = std::max(p, CountActions(definitions->value()));
  }
  spec.description.states = equations.names;
  NLQ_RETURN_IF_ERROR(
      NameKnownPlant(file, {field, static_cast<int>(equations.fields.size())},
                     {field, p}, spec));
  NLQ_RETURN_IF_ERROR(ReadSpec(file, context, spec));
  Nodes side;
  for (const Field& item : equations.fields) {
    const std::string& state = spec.description.states[side.size()];
    const Field named(item.value(), field.IsMap()
                                        ? item.key()
                                        : absl::StrCat(field.key(),
                                                       ": in the "
                                                       "expression for '",
                                                       state, "'"));
    NLQ_ASSIGN_OR_RETURN(side.emplace_back(), context.words.Parse(named));
  }
  NLQ_ASSIGN_OR_RETURN(const Formula right_side,
                       context.words.CompilePhysics(field, side));
  return Simulate(file, spec, {right_side, continuous});
}

}  // namespace nlq
