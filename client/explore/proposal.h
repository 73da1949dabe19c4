#pragma once

#include <cstdint>

#include "client/explore/state.h"

namespace nlq {

// The best policy that the searches found on a model.
struct Proposal {
  Network policy;
  bool is_new = true;  // Otherwise it is the run's best so far.
  // Whether it gains little over that one,
  bool calm = false;
  // whether it is still little better than doing nothing,
  bool stuck = false;
  // and whether nearly every step is as cheap as any that was seen.
  bool complete = false;
};

// Goes on with the searches in `state`, and starts fresh ones beside them,
// since an early guess can hold a search in a poor minimum for good.
Proposal Propose(const Description& plant, const NeuralModel& model,
                 int horizon, int features, uint64_t seed, ExploreState& state);

// What a model expects of holding the actions at their trim.
double IdleCost(const Description& plant, const NeuralModel& model, int horizon,
                uint64_t seed);

}  // namespace nlq
