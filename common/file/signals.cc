#include "common/file/signals.h"

#include <algorithm>
#include <cmath>

#include "common/expression.h"
#include "common/text.h"

namespace nlq {
namespace {

absl::Status Rename(const std::optional<Field>& field,
                    std::vector<std::string>& names) {
  if (!field) return absl::OkStatus();
  const size_t count = names.size();
  NLQ_ASSIGN_OR_RETURN(names, field->Texts());
  if (names.size() != count) {
    return field->Error("expected ", count, " names, got ", names.size());
  }
  return field->Blame(ValidateNames(names));
}

absl::StatusOr<std::vector<double>> ReadSide(const Field& field, int size,
                                             double open) {
  NLQ_ASSIGN_OR_RETURN(const std::vector<Field> entries, field.Entries(size));
  std::vector<double> side(size, open);
  for (int i = 0; i < size; ++i) {
    if (entries[i].IsNull() || entries[i].AsNumber() == open) continue;
    NLQ_ASSIGN_OR_RETURN(side[i], entries[i].Number());
  }
  return side;
}

absl::StatusOr<Bounds> ReadRange(const Field& field, int size) {
  NLQ_ASSIGN_OR_RETURN(const Section sides,
                       Section::Open(field, {"min", "max"}));
  Bounds bounds = Bounds::Unlimited(size);
  if (const auto min = sides.Find("min")) {
    NLQ_ASSIGN_OR_RETURN(bounds.min, ReadSide(*min, size, -HUGE_VAL));
  }
  if (const auto max = sides.Find("max")) {
    NLQ_ASSIGN_OR_RETURN(bounds.max, ReadSide(*max, size, HUGE_VAL));
  }
  for (int i = 0; i < size; ++i) {
    if (bounds.min[i] <= bounds.max[i]) continue;
    return field.Error("expected min <= max, got ", bounds.min[i], " and ",
                       bounds.max[i]);
  }
  return bounds;
}

}  // namespace

std::vector<std::string> DefaultNames(const char* prefix, int count) {
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = absl::StrCat(prefix, i);
  return names;
}

absl::Status ExpectWholeExpression(const Field& item) {
  const std::string& text = item.value().text;
  if (item.value().quoted ||
      std::ranges::count(text, '(') <= std::ranges::count(text, ')')) {
    return absl::OkStatus();
  }
  return item.Error(
      "a '(' is not closed in \"", text.substr(0, kLongestQuote),
      "\"; inside [ ] or { }, an expression with a comma needs quotes");
}

absl::StatusOr<std::vector<std::string>> ReadExpressions(const Field& field) {
  for (const Field& item : field.Items()) {
    if (field.Count() > 1) NLQ_RETURN_IF_ERROR(ExpectWholeExpression(item));
  }
  return field.Texts();
}

absl::StatusOr<Bounds> ReadLimits(const Field& field, int size) {
  if (field.IsMap()) return ReadRange(field, size);
  const auto max = ReadSide(field, size, HUGE_VAL);
  // A list of two was most likely meant as a range.
  if (!max.ok() && field.Count() != 2) return max.status();
  if (!max.ok() || std::ranges::min(*max) < 0) {
    return field.Expected(absl::StrCat("L for -L to L (one number or ", size,
                                       "), or a range as {min: -1, max: 2}"));
  }
  Bounds bounds{*max, *max};
  for (double& min : bounds.min) min = -min;
  return bounds;
}

absl::Status ReadNames(const Section& file, Description& plant) {
  const std::optional<Field> states = file.Find("states");
  const std::optional<Field> actions = file.Find("actions");
  NLQ_RETURN_IF_ERROR(Rename(states, plant.states));
  NLQ_RETURN_IF_ERROR(Rename(actions, plant.actions));
  return actions.value_or(states.value_or(file.field()))
      .Blame(ValidateNames(plant.Names()));
}

absl::Status ReadBasis(const Field& field, Description& plant) {
  NLQ_ASSIGN_OR_RETURN(plant.basis, ReadExpressions(field));
  NLQ_RETURN_IF_ERROR(field.Blame(ValidateBasisSize(plant.basis)));
  Graph graph;
  Scope scope;
  Bind(scope, plant.states, graph.Inputs(0, plant.n()));
  for (const Field& item : field.Items()) {
    const std::string& term = item.value().text;
    const absl::Status status = ParseExpression(term, scope, graph).status();
    if (status.ok()) continue;
    const bool unknown = status.message().find("unknown name") != term.npos;
    return item.Error("in \"", term.substr(0, kLongestQuote), "\", ",
                      status.message(),
                      unknown ? " (the basis is public, so it may use what is "
                                "measured, but no action or parameter)"
                              : "");
  }
  return absl::OkStatus();
}

absl::Status ReadSignals(const Section& file, Description& plant) {
  if (const auto basis = file.Find("basis")) {
    NLQ_RETURN_IF_ERROR(ReadBasis(*basis, plant));
  }
  return ReadOperatingPoint(file, plant);
}

absl::Status ReadOperatingPoint(const Section& file, Description& plant) {
  if (const auto dt = file.Find("dt"); dt && !dt->IsNull()) {
    NLQ_ASSIGN_OR_RETURN(plant.dt, dt->Number(Field::Sign::kPositive));
  }
  if (const auto setpoint = file.Find("setpoint")) {
    NLQ_ASSIGN_OR_RETURN(plant.setpoint, setpoint->Numbers(plant.n()));
  }
  if (const auto trim = file.Find("trim")) {
    NLQ_ASSIGN_OR_RETURN(plant.trim, trim->Numbers(plant.p()));
  }
  if (const auto limit = file.Find("action_limit")) {
    NLQ_ASSIGN_OR_RETURN(plant.action_limit, ReadLimits(*limit, plant.p()));
  }
  return absl::OkStatus();
}

}  // namespace nlq
