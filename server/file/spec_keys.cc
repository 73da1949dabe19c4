#include "server/file/spec_keys.h"

#include <limits>

#include "common/file/signals.h"
#include "common/limits.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/file/signal_keys.h"
#include "server/file/start_keys.h"

namespace nlq {
namespace {

// Limits are physical values. One that excludes the operating point was most
// likely meant as a deviation from it.
absl::Status ExpectSetpointInside(const Field& field,
                                  const Description& plant) {
  const auto& [min, max] = plant.state_limit;
  for (int i = 0; i < plant.n(); ++i) {
    const double point = plant.setpoint[i];
    if (point >= min[i] && point <= max[i]) continue;
    return field.Error("expected a range that holds the setpoint of '",
                       plant.states[i], "', ", point, ", got ", min[i], " to ",
                       max[i], "; limits are physical values, not deviations");
  }
  return absl::OkStatus();
}

absl::Status ReadDescription(const Section& file, Description& plant) {
  if (const auto name = file.Find("name"); name && !name->IsNull()) {
    NLQ_ASSIGN_OR_RETURN(plant.name, name->Text());
  }
  NLQ_RETURN_IF_ERROR(ReadOperatingPoint(file, plant));
  if (const auto horizon = file.Find("horizon")) {
    NLQ_ASSIGN_OR_RETURN(plant.horizon, horizon->WholeNumber(1, kMaxHorizon));
  }
  const std::optional<Field> limit = file.Find("state_limit");
  if (limit) {
    NLQ_ASSIGN_OR_RETURN(plant.state_limit, ReadLimits(*limit, plant.n()));
  }
  if (const auto most = file.Find("max_episodes")) {
    NLQ_ASSIGN_OR_RETURN(plant.max_episodes,
                         most->WholeNumber(1, std::numeric_limits<int>::max()));
  }
  if (const auto replayable = file.Find("replayable")) {
    NLQ_ASSIGN_OR_RETURN(plant.replayable, replayable->Boolean());
  }
  NLQ_RETURN_IF_ERROR(file.field().Blame(Complete(plant)));
  return limit ? ExpectSetpointInside(*limit, plant) : absl::OkStatus();
}

absl::Status ReadDefinitions(const Section& file, Vocabulary& words) {
  NLQ_ASSIGN_OR_RETURN(const auto section, FindSection(file, "definitions"));
  if (!section) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(const auto entries, InOrderOfUse(*section));
  for (const auto& [name, value, line] : entries) {
    NLQ_RETURN_IF_ERROR(words.AddDefinition(name, value));
  }
  return absl::OkStatus();
}

}  // namespace

const std::vector<std::string>& TaskKeys() {
  static const std::vector<std::string> kKeys = {
      "parameters", "definitions",
      "signals",    "outputs",
      "basis",      "angles",
      "resolution", "measurement_noise_std",
      "delay",      "rate_limit",
      "cost",       "Q",
      "R",          "N"};
  return kKeys;
}

absl::Status ReadSetting(const Section& file, const FileContext& context,
                         PlantSpec& spec) {
  NLQ_RETURN_IF_ERROR(ReadDescription(file, spec.description));
  NLQ_RETURN_IF_ERROR(ReadActuators(file, spec));
  NLQ_RETURN_IF_ERROR(ReadSignalKeys(file, context, spec));
  return context.words.NameActions(file.Find("actions").value_or(file.field()));
}

absl::StatusOr<Quantities> NameStates(const Section& file, Vocabulary& words,
                                      const PlantSpec& spec) {
  NLQ_RETURN_IF_ERROR(
      words.NameStates(file.Find("states").value_or(file.field())));
  return Quantities{spec.description.states, words.States()};
}

absl::StatusOr<Quantities> ReadTask(const Section& file,
                                    const Quantities& natural,
                                    const Quantities& weighed,
                                    Vocabulary& words, PlantSpec& spec) {
  NLQ_RETURN_IF_ERROR(ReadDefinitions(file, words));
  if (const auto starts = file.Find("initial_state")) {
    NLQ_RETURN_IF_ERROR(ReadInitialState(*starts, words, spec));
  }
  if (const auto noise = file.Find("noise_std")) {
    NLQ_ASSIGN_OR_RETURN(
        spec.noise_std,
        noise->Numbers(spec.description.n(), Field::Sign::kNonNegative));
  }
  NLQ_ASSIGN_OR_RETURN(Quantities outputs,
                       ReadSensors(file, natural, words, spec));
  // In a copy, since the names that only a cost may use are added to it.
  Vocabulary cost_words = words;
  NLQ_RETURN_IF_ERROR(ReadCost(file, weighed, outputs, cost_words, spec));
  return outputs;
}

absl::Status ReadSpec(const Section& file, const FileContext& context,
                      PlantSpec& spec) {
  NLQ_RETURN_IF_ERROR(ReadSetting(file, context, spec));
  NLQ_ASSIGN_OR_RETURN(const Quantities states,
                       NameStates(file, context.words, spec));
  return ReadTask(file, states, states, context.words, spec).status();
}

}  // namespace nlq
