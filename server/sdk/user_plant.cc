#include "server/sdk/user_plant.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/files.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/file/parameter_keys.h"
#include "server/file/spec_keys.h"
#include "server/plant_id.h"

namespace nlq {
namespace {

absl::StatusOr<std::vector<double>> Diagonal(const char* what,
                                             const std::vector<double>& weights,
                                             size_t size) {
  NLQ_RETURN_IF_ERROR(ExpectSize(what, size, weights.size()));
  std::vector<double> matrix(size * size);
  for (size_t i = 0; i < size; ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      return BadInput(what, ": expected a weight of 0 or more, got ",
                      weights[i]);
    }
    matrix[i * (size + 1)] = weights[i];
  }
  return matrix;
}

absl::Status ReadKeys(const std::string& text, PlantSpec& spec) {
  Value document{.kind = Value::Kind::kMap};
  if (!text.empty()) {
    NLQ_ASSIGN_OR_RETURN(document, ParseDocument(text));
  }
  Vocabulary words(spec);
  NLQ_ASSIGN_OR_RETURN(
      const Section file,
      Section::Open(Field(document, "", &words.constants()), TaskKeys()));
  NLQ_RETURN_IF_ERROR(ReadParameters(file, ParameterOwner::kFile, words));
  NLQ_RETURN_IF_ERROR(ReadSpec(file, {".", {}, words}, spec));
  return ExpectWholeDelays(file, spec);
}

absl::Status AddWeights(const sdk::PlantInfo& info, PlantSpec& spec) {
  const Description& plant = spec.description;
  if (spec.cost) return BadInput("q and r are given, and a cost in keys too");
  CostWeights weights;
  NLQ_ASSIGN_OR_RETURN(weights.q, Diagonal("q", info.q, plant.n()));
  NLQ_ASSIGN_OR_RETURN(weights.r, Diagonal("r", info.r, plant.p()));
  Vocabulary words(spec);
  spec.cost = QuadraticCost(weights, words.Compile(words.States()),
                            plant.setpoint, spec);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<SimulatedPlant>> MakeUserPlant(
    const sdk::PlantInfo& info, UserCode code) {
  NLQ_ASSIGN_OR_RETURN(
      const std::string program,
      ReadFile("/proc/self/exe", std::numeric_limits<size_t>::max()));
  Description plant{
      .plant_id = PlantId(PlantId(program) + info.definition + info.keys),
      .name = info.name,
      .states = info.states,
      .actions = info.actions,
      .horizon = info.horizon,
      .dt = info.dt,
      .setpoint = info.setpoint,
      .trim = info.trim,
      .action_limit = {info.action_min, info.action_max},
      .state_limit = {info.state_min, info.state_max},
      .replayable = info.replayable,
      .max_episodes = info.max_episodes,
      .accepts_starts = info.accepts_starts};
  NLQ_RETURN_IF_ERROR(Within("PlantInfo", Complete(plant)));
  PlantSpec spec{.description = plant, .sensors = {.basis = info.basis}};
  NLQ_RETURN_IF_ERROR(Within("PlantInfo: keys", ReadKeys(info.keys, spec)));
  Description published = spec.Published();
  NLQ_RETURN_IF_ERROR(Within("PlantInfo", Complete(published)));
  if (!info.q.empty() || !info.r.empty()) {
    NLQ_RETURN_IF_ERROR(Within("PlantInfo", AddWeights(info, spec)));
  }
  return std::make_unique<SimulatedPlant>(
      std::move(spec), MakeUserSimulator(plant.trim, std::move(code)));
}

}  // namespace nlq
