#include "server/fmu/value_keys.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;
using Expectation = absl::Status (*)(const Field&, const std::string&,
                                     const ModelDescription&);

absl::Status ExpectKnown(const Field& field, const std::string& name,
                         const ModelDescription& model) {
  if (model.parts.contains(name)) return absl::OkStatus();
  Names known;
  for (const auto& [other, part] : model.parts) known.push_back(other);
  return field.Error("the FMU has no variable '", name, "'",
                     Suggestion(name, known));
}

absl::Status ExpectInput(const Field& field, const std::string& name,
                         const ModelDescription& model) {
  NLQ_RETURN_IF_ERROR(ExpectKnown(field, name, model));
  const std::string& causality = model.Named(name).causality;
  if (causality == "input") return absl::OkStatus();
  return field.Error("'", name, "' isn't an input: its causality is ",
                     causality);
}

bool Fits(FmuType type, double number) {
  // Past this, a double no longer holds every whole number.
  constexpr double kExact = 0x1p53;
  return WithNumberType(type, [&]<typename Number>(Number) {
    using Limits = std::numeric_limits<Number>;
    return number >= static_cast<double>(Limits::lowest()) &&
           number <= static_cast<double>(Limits::max()) &&
           (!Limits::is_integer ||
            (number == std::trunc(number) && std::abs(number) < kExact));
  });
}

absl::StatusOr<double> ReadNumber(const Field& field,
                                  const FmuVariable& variable) {
  const FmuType type = variable.value.type;
  if (type == FmuType::kBoolean) {
    NLQ_ASSIGN_OR_RETURN(const bool truth, field.Boolean());
    return truth;
  }
  NLQ_ASSIGN_OR_RETURN(const double number, field.Number());
  if (!Fits(type, number)) {
    return field.Expected(absl::StrCat(
        "a value of the type ", kFmuTypeNames[static_cast<size_t>(type)]));
  }
  if (number < variable.min || number > variable.max) {
    return field.Expected(absl::StrCat("a value in the FMU's range, ",
                                       variable.min, " to ", variable.max));
  }
  return number;
}

absl::Status Assign(const Field& field, const ModelDescription::Part& part,
                    FmuVariable& variable) {
  if (variable.value.type == FmuType::kString) {
    NLQ_ASSIGN_OR_RETURN(variable.value.text, field.Text());
    return absl::OkStatus();
  }
  std::vector<Field> items;
  for (const Field& row : field.Items()) {
    if (row.IsList() && std::cmp_not_equal(row.Count(), variable.columns)) {
      return row.Error("expected rows of ", variable.columns, " values, got ",
                       row.Count());
    }
    std::ranges::copy(row.Items(), std::back_inserter(items));
  }
  if (items.size() != 1 && items.size() != part.count) {
    return field.Error("expected ", part.count, " values, got ", items.size());
  }
  for (size_t i = 0; i < part.count; ++i) {
    NLQ_ASSIGN_OR_RETURN(variable.value.numbers[part.first + i],
                         ReadNumber(items[i % items.size()], variable));
  }
  return absl::OkStatus();
}

absl::StatusOr<FmuAssignments> ReadValues(const std::optional<Field>& field,
                                          Expectation expect,
                                          ModelDescription& model) {
  if (!field || field->IsNull()) return FmuAssignments();
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(*field));
  FmuAssignments values;
  std::set<std::string> assigned;
  for (const auto& [name, value, line] : section.entries()) {
    NLQ_RETURN_IF_ERROR(expect(value, name, model));
    const ModelDescription::Part& part = model.parts.at(name);
    FmuVariable& variable = model.variables[part.variable];
    const bool varies = part.count == 1 && IsReal(variable.value.type) &&
                        !value.IsList() && !value.AsNumber();
    if (varies) {
      values.varying.push_back({variable.names[part.first], value});
    } else {
      NLQ_RETURN_IF_ERROR(Assign(value, part, variable));
    }
    for (const std::string& element :
         std::span(variable.names).subspan(part.first, part.count)) {
      if (!varies) values.constant.push_back(element);
      if (assigned.insert(element).second) continue;
      return value.Error("'", element, "' is given twice");
    }
  }
  return values;
}

}  // namespace

absl::Status ExpectTakesStart(const Field& field, const std::string& name,
                              const ModelDescription& model) {
  NLQ_RETURN_IF_ERROR(ExpectKnown(field, name, model));
  const FmuVariable& variable = model.Named(name);
  if (variable.takes_start) return absl::OkStatus();
  return field.Error(
      "'", name, "' takes no start value: ",
      variable.causality == "input" ? "it is an input, which `inputs` can hold"
      : variable.causality == "structuralParameter"
          ? "structural parameters keep the values that they were exported with"
          : "it is constant, or the FMU calculates it");
}

Names FmuAssignments::Names() const {
  std::vector<std::string> names;
  for (const Varying& one : varying) names.push_back(one.name);
  return Join(names, constant);
}

absl::StatusOr<FmuAssignments> ReadFmuParameters(const Section& file,
                                                 ModelDescription& model) {
  return ReadValues(file.Find("parameters"), ExpectTakesStart, model);
}

absl::StatusOr<FmuAssignments> ReadFmuInputs(const Section& file,
                                             ModelDescription& model) {
  NLQ_ASSIGN_OR_RETURN(FmuAssignments inputs,
                       ReadValues(file.Find("inputs"), ExpectInput, model));
  const std::optional<Field> signals = file.Find("signals");
  if (!signals || !signals->IsMap()) return inputs;
  const Names given = inputs.Names();
  const std::span<const Value> items = signals->value().items();
  for (size_t i = 0; i < items.size(); i += 2) {
    const std::string& name = items[i].text;
    const Field signal(items[i], signals->key());
    if (model.parts.contains(name) && model.parts.at(name).count == 1 &&
        IsReal(model.Named(name).value.type) &&
        model.Named(name).causality == "input" &&
        !std::ranges::contains(given, name)) {
      inputs.varying.push_back({name, signal});
    }
  }
  return inputs;
}

}  // namespace nlq
