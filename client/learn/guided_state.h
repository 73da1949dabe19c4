#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "client/learn/correction.h"
#include "client/learn/excitation.h"
#include "client/learn/precedent.h"
#include "client/synthesise/synthesis.h"

namespace nlq {

enum class Phase : uint8_t { kProbe, kIdentify, kCorrect };

// All that the guided method carries between iterations.
struct GuidedState {
  Phase phase = Phase::kProbe;
  Dataset data;
  // From --data. It informs the dynamics alone, or all but the cost if the
  // precedent replays.
  Dataset known;
  std::optional<Precedent> precedent;
  std::optional<Equations> equations;       // Fitted to `data`.
  std::optional<QuadraticCost> exact_cost;  // So as not to fit it again.
  Excitation excitation;                    // For the next data.
  Excitation bursts;                        // As the probe left them.
  Policy kept_up;  // The latest policy under which the plant kept its episodes.
  bool on_users_start = false;  // Whether excitation is still added to --start.
  // The share of the cost that each round's new data were worth.
  std::vector<double> gains;
  bool identified_again = false;  // Whether the plant has rejected a model.
  bool proven = false;  // Whether the plant's gradient found the model exact.
  int time_limit = 0;   // The plant's own, if it is shorter than the horizon.
  Synthesis synthesis;
  Correction correction;

  // Whether the latest data changed the design little.
  bool IsTrusted() const;
};

nlohmann::json ToJson(const GuidedState& state);
GuidedState GuidedStateFromJson(const nlohmann::json& stored);

}  // namespace nlq
