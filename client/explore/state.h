#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "client/explore/evolution.h"
#include "client/explore/experiments.h"
#include "client/neural/actor_critic.h"

namespace nlq {

// All that the method keeps between iterations.
struct ExploreState {
  enum Phase : uint8_t { kSurvey, kBalance, kSearch, kEvolve, kDescend };

  Phase phase = kSurvey;
  int rounds = 0;  // In this phase.
  Dataset data;
  // Whether the plant charges for an action beyond its limit.
  bool charges_excess = false;
  bool has_lost = false;      // Whether any episode was lost.
  double unskilled_cost = 0;  // Of a step in the survey.

  // Every network below takes these.
  Coordinates coordinates;
  ModelNetworks model;
  // Where each search left off.
  std::optional<ActorCritic> learner;
  std::optional<Network> linear;
  Evolution evolution;
  std::optional<Network> iterate;  // Of the plant's own gradient.

  std::optional<Network> best;
  TrackRecord record;  // Of `best`.

  // Rounds in a row that gained little, or lost no episode while balancing.
  int calm = 0;
  int misled = 0;          // Rounds in which the model misled, less the others.
  bool borne_out = false;  // Whether the last round bore it out.
};

nlohmann::json ToJson(const ExploreState& state);
ExploreState ExploreStateFromJson(const nlohmann::json& stored);

}  // namespace nlq
