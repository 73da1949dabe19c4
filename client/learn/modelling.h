// The first stage: fit a model, optimise the policy on it, and gather more data
// near that policy until more data no longer move it.
#pragma once

#include "client/learn/guided_state.h"

namespace nlq {

// The first iteration, which probes the plant and finds a start.
absl::Status BeginModelling(const Iteration& run);

// Any later one. The last sets `state.correction`.
absl::Status ContinueModelling(const Iteration& run);

}  // namespace nlq
