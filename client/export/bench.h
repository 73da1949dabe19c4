#pragma once

#include <vector>

#include "client/export/realisation.h"
#include "client/identify/model.h"

namespace nlq {

// An episode of a controller, with a row for each step.
struct BenchEpisode {
  Matrix outputs, actions, stored;
  bool overflowed = false;  // It ended on an action that isn't finite.

  Index steps() const { return outputs.rows(); }
};

// Where a controller is tried before it is exported: in feedback with a run's
// model, or else on random measurements about the setpoint. Every controller
// meets the same starts and the same noise.
struct Bench {
  static constexpr int kEpisodes = 8;

  const Description* plant;
  const Model* model = nullptr;
  int horizon = 0;  // With a model.

  // An episode ends early where it leaves the model's safe region. Each
  // measurement's distance from the setpoint is off by the share `jitter`.
  std::vector<BenchEpisode> Run(const Realisation& realisation, int steps,
                                double jitter = 0) const;
};

}  // namespace nlq
