#include "server/sdk/user_plant.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/files.h"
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

}  // namespace

absl::StatusOr<std::unique_ptr<SimulatedPlant>> MakeUserPlant(
    const sdk::PlantInfo& info, UserCode code) {
  NLQ_ASSIGN_OR_RETURN(
      const std::string program,
      ReadFile("/proc/self/exe", std::numeric_limits<size_t>::max()));
  Description plant{.plant_id = PlantId(PlantId(program) + info.definition),
                    .name = info.name,
                    .states = info.states,
                    .actions = info.actions,
                    .basis = info.basis,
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
  PlantSpec spec{.description = plant};
  if (!info.q.empty() || !info.r.empty()) {
    CostWeights& weights = spec.weights.emplace();
    NLQ_ASSIGN_OR_RETURN(weights.q,
                         Diagonal("PlantInfo: q", info.q, plant.n()));
    NLQ_ASSIGN_OR_RETURN(weights.r,
                         Diagonal("PlantInfo: r", info.r, plant.p()));
    if (std::ranges::count(info.r, 0) > 0) {
      return BadInput("PlantInfo: r: expected weights above 0");
    }
  }
  return std::make_unique<SimulatedPlant>(
      std::move(spec), MakeUserSimulator(plant.trim, std::move(code)));
}

}  // namespace nlq
