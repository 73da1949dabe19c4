// An earlier run, given with --data. On a simulator, one of its episodes shows
// whether anything but the cost has changed since.
#pragma once

#include <cstdint>

#include "client/episode_runner.h"
#include "client/identify/model.h"
#include "common/status.h"

namespace nlq {

struct Precedent {
  // A whole episode of its policy: the outputs have a row for each time.
  Policy policy;
  uint64_t seed = 0;
  Matrix outputs;
  double last_gain = INFINITY;  // Of its last round of data.
  bool proven = false;   // Whether the plant's gradient found its model exact.
  bool replays = false;  // Whether the plant has repeated the episode.

  int steps() const { return static_cast<int>(outputs.rows()) - 1; }
};

// Runs the episode again, for up to `horizon` steps unless that is 0, and sets
// `replays`. If it does, its steps join `data`, since they show the present
// cost at every time. Does nothing if the budget is tight.
absl::Status Replay(EpisodeRunner& runner, int horizon, Precedent& precedent,
                    Dataset& data);

// Whether `dynamics`, fitted to `known`, are far worse at foretelling what the
// actions do in `fresh`.
bool DynamicsHaveChanged(const Description& plant,
                         const FittedDynamics& dynamics, const Dataset& known,
                         const Dataset& fresh);

}  // namespace nlq
