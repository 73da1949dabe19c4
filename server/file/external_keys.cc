#include "server/file/external_keys.h"

#include <algorithm>

#include "common/expression.h"
#include "common/file/signals.h"
#include "common/limits.h"
#include "common/text.h"
#include "server/file/output_scope.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

// One state or action, and what the file says that it is.
struct Link {
  std::string name;
  std::string source;
  Field field;
};

std::vector<Link> Zip(const Names& names, const Names& sources,
                      const Field& field) {
  std::vector<Link> links;
  for (size_t i = 0; i < names.size(); ++i) {
    links.push_back({names[i], sources[i], field});
  }
  return links;
}

absl::StatusOr<std::vector<Link>> ReadList(const Field& field,
                                           const Names& variables,
                                           bool unnamed) {
  NLQ_ASSIGN_OR_RETURN(const Names names, field.Texts());
  if (unnamed) {
    if (names.size() == variables.size()) return Zip(names, variables, field);
    if (std::ranges::find_first_of(names, variables) == names.end()) {
      return field.Error("expected ", variables.size(),
                         " names, one for each of the simulator's, got ",
                         names.size());
    }
  }
  if (const absl::Status fit = ValidateNames(names); !fit.ok()) {
    return field.Error(fit.message(),
                       "; a map gives a variable another name, as in {T: "
                       "zone.TAir}");
  }
  return Zip(names, names, field);
}

absl::StatusOr<std::vector<Link>> ReadLinks(const Section& file,
                                            const char* key, const char* prefix,
                                            const Names& variables,
                                            bool vectors) {
  const std::optional<Field> field = file.Find(key);
  const Names numbered =
      DefaultNames(prefix, static_cast<int>(variables.size()));
  if (!field) {
    return Zip(ValidateNames(variables).ok() ? variables : numbered, variables,
               file.field());
  }
  if (!field->IsMap()) {
    return ReadList(*field, variables, vectors && variables == numbered);
  }
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(*field));
  std::vector<Link> links;
  for (const auto& [name, value, line] : section.entries()) {
    NLQ_ASSIGN_OR_RETURN(const std::string source, value.Text());
    links.push_back({name, source, value});
  }
  return links;
}

absl::Status WireStates(const std::vector<Link>& links,
                        const Variables& variables, Wiring& wiring) {
  OutputScope scope(variables.outputs);
  if (variables.vectors) {
    for (const std::string& name : variables.outputs) scope.Use(name);
  }
  Nodes states;
  for (const auto& [name, source, field] : links) {
    const absl::StatusOr<Node> state = scope.Parse(source);
    NLQ_RETURN_IF_ERROR(field.Blame(state.status()));
    states.push_back(*state);
    wiring.state_outputs.push_back(scope.Has(source) ? source : "");
  }
  wiring.outputs = scope.used();
  if (wiring.outputs.size() > kMaxStates) {
    return links[0].field.Error(
        "the simulator would report ", wiring.outputs.size(),
        " numbers a step, and the limit is ", kMaxStates);
  }
  wiring.states = scope.Compile(states);
  return absl::OkStatus();
}

absl::Status WireActions(const std::vector<Link>& links,
                         const Variables& variables, Wiring& wiring) {
  Names driven;
  for (const auto& [name, source, field] : links) {
    if (!std::ranges::contains(variables.inputs, source)) {
      return field.Error("the simulator has no input '", source, "'",
                         Suggestion(source, variables.inputs));
    }
    if (std::ranges::contains(driven, source)) {
      return field.Error("two actions drive the input '", source, "'");
    }
    driven.push_back(source);
  }
  wiring.inputs = variables.vectors ? variables.inputs : driven;
  for (const std::string& input : wiring.inputs) {
    const auto action = std::ranges::find(driven, input);
    if (action == driven.end()) {
      return links[0].field.Error("no action drives the input '", input, "'");
    }
    wiring.input_actions.push_back(static_cast<int>(action - driven.begin()));
  }
  return absl::OkStatus();
}

absl::Status TakeNames(const Section& file, const char* key,
                       const std::vector<Link>& links, size_t most,
                       Names& names) {
  const Field field = file.Find(key).value_or(file.field());
  if (links.empty() || links.size() > most) {
    return field.Error("expected 1 to ", most, " ", key, ", got ",
                       links.size());
  }
  names.clear();
  for (const Link& link : links) names.push_back(link.name);
  return field.Blame(ValidateNames(names));
}

}  // namespace

absl::StatusOr<Wiring> ReadWiring(const Section& file,
                                  const Variables& variables,
                                  Description& plant) {
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<Link> states,
      ReadLinks(file, "states", "x", variables.outputs, variables.vectors));
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<Link> actions,
      ReadLinks(file, "actions", "u", variables.inputs, variables.vectors));
  NLQ_RETURN_IF_ERROR(
      TakeNames(file, "states", states, kMaxStates, plant.states));
  NLQ_RETURN_IF_ERROR(
      TakeNames(file, "actions", actions, kMaxActions, plant.actions));
  NLQ_RETURN_IF_ERROR(actions[0].field.Blame(ValidateNames(plant.Names())));
  Wiring wiring;
  NLQ_RETURN_IF_ERROR(WireStates(states, variables, wiring));
  NLQ_RETURN_IF_ERROR(WireActions(actions, variables, wiring));
  return wiring;
}

}  // namespace nlq
