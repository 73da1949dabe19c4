#include "common/file/signals.h"

#include "common/expression.h"

namespace nlq {
namespace {

absl::Status Rename(const std::optional<Field>& field,
                    std::vector<std::string>& names) {
  if (!field) return absl::OkStatus();
  const size_t count = names.size();
  NLQ_ASSIGN_OR_RETURN(names, field->Names());
  if (names.size() == count) return absl::OkStatus();
  return field->Error("expected ", count, " names, got ", names.size());
}

absl::Status ReadBasis(const Field& field, Description& plant) {
  NLQ_ASSIGN_OR_RETURN(plant.basis, field.Texts());
  NLQ_RETURN_IF_ERROR(field.Blame(ValidateBasisSize(plant.basis)));
  Graph graph;
  Scope scope;
  Bind(scope, plant.states, graph.Inputs(0, plant.n()));
  for (const Field& item : field.Items()) {
    const std::string& term = item.value().text;
    const absl::Status status = ParseExpression(term, scope, graph).status();
    if (status.ok()) continue;
    const bool unknown = status.message().find("unknown name") != term.npos;
    return item.Error("in \"", term.substr(0, 80), "\", ", status.message(),
                      unknown ? " (the basis is public, so it may use states "
                                "but no action or parameter)"
                              : "");
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> DefaultNames(const char* prefix, int count) {
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = absl::StrCat(prefix, i);
  return names;
}

absl::Status ReadNames(const Section& file, Description& plant) {
  const std::optional<Field> states = file.Find("states");
  const std::optional<Field> actions = file.Find("actions");
  NLQ_RETURN_IF_ERROR(Rename(states, plant.states));
  NLQ_RETURN_IF_ERROR(Rename(actions, plant.actions));
  return actions.value_or(states.value_or(file.field()))
      .Blame(ValidateNames(plant.Names()));
}

absl::Status ReadSignals(const Section& file, Description& plant) {
  if (const auto basis = file.Find("basis")) {
    NLQ_RETURN_IF_ERROR(ReadBasis(*basis, plant));
  }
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
    NLQ_ASSIGN_OR_RETURN(plant.action_limit, limit->Limits(plant.p()));
  }
  return absl::OkStatus();
}

}  // namespace nlq
