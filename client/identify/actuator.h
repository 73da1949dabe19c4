#pragma once

#include "client/identify/dataset.h"

namespace nlq {

// What lies between the action that is applied and the one that takes effect:
// dead time, and then a drive that may have backlash or a rate limit. General
// hidden states would take many parameters for the first, and can't express the
// others.
struct Actuator {
  struct Drive {
    double backlash = 0;     // The slack to each side.
    double rate = INFINITY;  // The largest move in a step.
  };

  int delay = 0;              // In steps.
  std::vector<Drive> drives;  // One for each action, or none if all are ideal.

  // Its state holds, less the trim, the actions of so many steps, latest first,
  // and then where any drives stand.
  int remembered() const { return std::max(delay, 1); }

  // The state before each row of the data.
  Matrix States(const Description& plant, const Dataset& data) const;
  // The data, with the actions that took effect.
  Dataset Effective(const Description& plant, Dataset data) const;
};

}  // namespace nlq
