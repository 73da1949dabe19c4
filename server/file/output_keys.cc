#include "server/file/output_keys.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/file/signals.h"
#include "common/limits.h"
#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

template <typename Value>
std::optional<int> IndexOf(const std::vector<Value>& list, const Value& value) {
  const auto found = std::ranges::find(list, value);
  if (found == list.end()) return std::nullopt;
  return static_cast<int>(found - list.begin());
}

absl::StatusOr<std::vector<Section::Entry>> ListOutputs(const Field& field) {
  if (field.IsMap()) {
    NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(field));
    return section.entries();
  }
  std::vector<Section::Entry> entries;
  for (const Field& item : field.Items()) {
    NLQ_ASSIGN_OR_RETURN(const std::string name, item.Text());
    if (NameLength(name) != name.size()) {
      return item.Expected("a name; an expression needs one, as in {y: 2*x}");
    }
    entries.push_back({name, item, item.line()});
  }
  return entries;
}

// An output is read before the action is chosen, so only a late one can show.
absl::Status ExpectNoLoop(const Field& field, const std::string& name,
                          const Formula& outputs, const PlantSpec& spec) {
  for (const int i : outputs.RowsRead(Instant::kApplied)) {
    const ActuatorLimits& actuator = spec.actuators[i];
    if (actuator.whole_delay > 0 || actuator.part_delay > 0) continue;
    return field.Error(
        "the output '", name, "' depends on the action '",
        spec.description.actions[i],
        "' at the same instant, which makes an algebraic loop with any "
        "controller; give the action a 'delay', or the sensor a lag");
  }
  return absl::OkStatus();
}

// Where a kind's own outputs come from.
Field NaturalSource(const Section& file) {
  return file.Find("D").value_or(file.Find("num").value_or(file.field()));
}

absl::StatusOr<Quantities> ReadOutputs(const Section& file, Quantities outputs,
                                       Vocabulary& words, PlantSpec& spec) {
  const std::optional<Field> given = file.Find("outputs");
  const Field field = given.value_or(NaturalSource(file));
  std::vector<Field> sources(outputs.names.size(), field);
  if (given) {
    NLQ_ASSIGN_OR_RETURN(const auto entries, ListOutputs(field));
    if (entries.empty() || entries.size() > kMaxStates) {
      return field.Error("expected 1 to ", kMaxStates, " outputs, got ",
                         entries.size());
    }
    outputs = {};
    sources.clear();
    for (const auto& [name, value, line] : entries) {
      NLQ_ASSIGN_OR_RETURN(outputs.nodes.emplace_back(), words.Parse(value));
      outputs.names.push_back(name);
      sources.push_back(value);
    }
  }
  NLQ_RETURN_IF_ERROR(field.Blame(
      ValidateNames(Join(outputs.names, spec.description.actions))));
  Sensors& sensors = spec.sensors;
  sensors.names = outputs.names;
  sensors.setpoint = spec.description.setpoint;
  const Nodes states = words.States();
  for (const Node node : outputs.nodes) {
    sensors.states.push_back(IndexOf(states, node));
  }
  if (outputs.nodes == states) return outputs;

  NLQ_ASSIGN_OR_RETURN(sensors.outputs,
                       words.CompilePhysics(field, outputs.nodes));
  const bool loops = !ExpectNoLoop(field, "", *sensors.outputs, spec).ok();
  sensors.setpoint = sensors.outputs->Evaluate(spec.description.setpoint,
                                               spec.description.trim,
                                               spec.exogenous.Nominal());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (loops) {
      NLQ_RETURN_IF_ERROR(ExpectNoLoop(sources[i], outputs.names[i],
                                       words.Compile({outputs.nodes[i]}),
                                       spec));
    }
    if (std::isfinite(sensors.setpoint[i])) continue;
    return sources[i].Error("the output '", outputs.names[i],
                            "' isn't finite at the setpoint");
  }
  return outputs;
}

absl::Status ReadAngles(const Field& field, PlantSpec& spec) {
  const std::vector<std::string>& states = spec.description.states;
  Sensors& sensors = spec.sensors;
  std::set<int> wrapped_states, wrapped_outputs;
  for (const Field& item : field.Items()) {
    NLQ_ASSIGN_OR_RETURN(const std::string name, item.Text());
    const std::optional<int> state = IndexOf(states, name);
    const std::optional<int> output = IndexOf(sensors.names, name);
    if (state) wrapped_states.insert(*state);
    if (output) wrapped_outputs.insert(*output);
    if (state || output) continue;
    return item.Error("'", name, "' is neither a state nor an output",
                      Suggestion(name, Join(states, sensors.names)));
  }
  for (int i = 0; i < std::ssize(sensors.states); ++i) {
    if (wrapped_states.contains(sensors.states[i].value_or(-1))) {
      wrapped_outputs.insert(i);
    }
  }
  spec.description.angles.assign(wrapped_states.begin(), wrapped_states.end());
  sensors.angles.assign(wrapped_outputs.begin(), wrapped_outputs.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Quantities> ReadSensors(const Section& file, Quantities natural,
                                       Vocabulary& words, PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(Quantities outputs,
                       ReadOutputs(file, std::move(natural), words, spec));
  Sensors& sensors = spec.sensors;
  if (const auto angles = file.Find("angles")) {
    NLQ_RETURN_IF_ERROR(ReadAngles(*angles, spec));
  }
  if (const auto basis = file.Find("basis")) {
    Description measured{.states = sensors.names};
    NLQ_RETURN_IF_ERROR(ReadBasis(*basis, measured));
    sensors.basis = measured.basis;
  }
  for (const auto& [key, values] :
       {std::pair("measurement_noise_std", &sensors.noise_std),
        std::pair("resolution", &sensors.resolution)}) {
    const std::optional<Field> field = file.Find(key);
    if (!field) continue;
    NLQ_ASSIGN_OR_RETURN(*values,
                         field->Numbers(static_cast<int>(sensors.names.size()),
                                        Field::Sign::kNonNegative));
  }
  return outputs;
}

}  // namespace nlq
