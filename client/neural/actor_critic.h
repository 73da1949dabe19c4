// Short-horizon actor-critic (Xu et al., 2022) on a neural model. The policy
// follows the cost's gradient through a few simulated steps, and a learned
// value stands in for the steps after them.
#pragma once

#include <cstdint>

#include "client/neural/neural_model.h"

namespace nlq {

struct ActorCritic {
  Network policy;
  Network value;  // The discounted cost from a state on.
};

ActorCritic NewActorCritic(const NeuralModel& model, int features, int horizon,
                           uint64_t seed);

// `rate` is a share of the full one, which suits a new policy.
void Improve(const NeuralModel& model, int horizon, float rate, uint64_t seed,
             ActorCritic& learner);

}  // namespace nlq
