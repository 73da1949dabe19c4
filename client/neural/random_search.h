// Searches that need no gradient, so that they see through endings and far past
// any lookahead.
#pragma once

#include <cstdint>
#include <vector>

#include "client/neural/neural_model.h"

namespace nlq {

// The step of augmented random search (Mania et al., 2018), in units of the
// perturbations: a two-point gradient over the better half of the directions,
// divided by the spread of their costs. Column k of `directions` was tried
// forwards at costs[2 k], and backwards at costs[2 k + 1].
Vector TwoPointStep(const Matrix& directions, const Vector& costs);

// Improves a policy with no hidden layer, by perturbations that shrink from
// `radius`, in normalised units.
Network SearchLinear(const NeuralModel& model, Network policy, double radius,
                     int horizon, uint64_t seed);

// What the members expect of kSamples policies with no hidden layer, which have
// the scaling of `form` and a row of `weights` each.
PerSample ForeseeEach(const NeuralModel& model, const Network& form,
                      const Samples& weights, int horizon, uint64_t seed);

// Of some random linear policies, the `count` that the model expects to go
// furthest from the states seen so far.
std::vector<Network> MostNovel(const NeuralModel& model, int count, int horizon,
                               uint64_t seed);

}  // namespace nlq
