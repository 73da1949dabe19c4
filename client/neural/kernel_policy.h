// A network with at most one hidden layer is one of the paper's policies: its
// hidden units are the basis, and its last layer is the gains.
#pragma once

#include <cstdint>

#include "client/neural/neural_model.h"
#include "common/policy.h"

namespace nlq {

// One that holds the actions at their mean, on a basis of so many `features`.
Network NewPolicy(const NeuralModel& model, int features, uint64_t seed);

// If `within_limits`, one more term for each action takes back whatever it
// would ask for beyond its limits.
Policy ToPolicy(const Description& plant, const Coordinates& coordinates,
                const Network& network, bool within_limits);

}  // namespace nlq
