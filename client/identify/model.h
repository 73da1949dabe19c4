#pragma once

#include <cstdint>
#include <optional>

#include "client/identify/cost_model.h"
#include "client/identify/dynamics.h"
#include "client/identify/initial_states.h"
#include "client/identify/linear_fit.h"
#include "client/identify/noise.h"
#include "common/status.h"

namespace nlq {

// All that the data say about a plant: enough to simulate its episodes.
struct Model {
  Description plant;
  FittedDynamics dynamics;
  Lag lag;
  CostModel cost;
  Noise noise;
  InitialStates starts;
  // Where episodes go on: the published limits, and any that the plant has
  // shown by ending an episode.
  Bounds safe;
  LinearFit tangent;
  std::optional<LqrSolution> regulator;  // The tangent's, if it has one.

  // The plant's states, then the actuators' deviations if they lag.
  int StateCount() const { return plant.n() + (lag.any() ? plant.p() : 0); }
  // Those one step on, without noise.
  Nodes AddStep(const Nodes& state, const Nodes& applied, Graph& graph) const;

  // Twins cancel it, or there is next to none.
  bool NoiseIsNoObstacle() const { return plant.replayable || !noise.strong; }
  // Starts of no known shape, or seen through noise, take many more draws.
  bool StartsAreVague() const { return starts.distinct() > 0 || noise.blurs; }
};

// Completes `dynamics`, which were fitted to `data`.
absl::StatusOr<Model> BuildModel(const Description& plant,
                                 FittedDynamics dynamics, const Dataset& data,
                                 uint64_t seed);

// Whether the setpoint is not at rest under the trim, or not where the cost is
// least. A policy then needs a constant term.
bool NeedsOffset(const Model& model);

}  // namespace nlq
