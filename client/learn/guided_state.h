#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "client/episode_runner.h"
#include "client/identify/dynamics.h"
#include "client/identify/model.h"
#include "client/learn/excitation.h"
#include "client/learn/gradient_error.h"
#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

// The second stage, in which the model is frozen and the plant corrects it.
struct Correction {
  Policy anchor;  // Of the landscape that `theta` and `tilt` belong to.
  Vector theta;
  Tilt tilt;
  Index pairs = 0;    // For the next gradient.
  int64_t began = 0;  // In plant steps.
  double damping = 0;
  int rounds = 0;
  int rejections = 0;  // In a row.
};

// All that the guided method carries between iterations.
struct GuidedState {
  Dataset data;
  FittedDynamics dynamics;  // Fitted to `data`.
  Excitation excitation;    // For the next data.
  Excitation bursts;        // As the probe left them.
  double terminal_share = 0;
  int calm_rounds = 0;        // In a row, in which more data changed little.
  bool basis_chosen = false;  // For --basis auto, as are the terms.
  std::vector<std::string> chosen_terms;
  int64_t last_progress = 0;  // Plant steps at the latest real gain.
  bool remodelled = false;    // Whether the plant has rejected a model.
  int time_limit = 0;  // The plant's own, if it is shorter than the horizon.
  std::optional<Correction> correction;
};

nlohmann::json ToJson(const GuidedState& state);
GuidedState GuidedStateFromJson(const nlohmann::json& stored);

// What an iteration works on.
struct Iteration {
  const LearnOptions& options;
  EpisodeRunner& runner;
  Progress& progress;
  GuidedState& state;
  std::optional<Model>& model;  // Built from the state.

  // A seed of this iteration's own for each `use`.
  uint64_t Seed(uint64_t use) const;
  // The model, and its simulated episodes, keep one seed for the whole run, so
  // that only data move the policy.
  uint64_t ModelSeed() const;
  // Steps that may be spent, leaving some for the closing assessment.
  int64_t Spendable() const;
  // How many times more steps the tolerance is worth than the default one.
  double Thoroughness() const;
  absl::Status Rebuild() const;  // Sets `model`.
};

}  // namespace nlq
