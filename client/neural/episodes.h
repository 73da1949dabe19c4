// Whole episodes on a neural model.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "client/neural/neural_model.h"

namespace nlq {

// Of kSamples episodes.
struct SimulatedEpisodes {
  PerSample costs;  // With the forfeit for each step that a lost one missed.
  PerSample lost;   // 1 or 0.
  PerSample held;   // The steps in which it was held at the edge of the data.
};

// The actions for the states at a step, which need not be within the limits.
using NeuralControl = absl::FunctionRef<Samples(const Samples&, int step)>;

SimulatedEpisodes Simulate(const NeuralModel& model, int member,
                           NeuralControl control, Samples states, int horizon);

// What the members expect of a policy, from the starts that the plant has had.
struct Outlook {
  double cost = 0;
  double spread = 0;  // The standard deviation between starts.
  int episodes = 0;
  int lost = 0;
  int strayed =
      0;  // Of the others, those held at the edge of the data for long.
};

// With `batches` times kSamples episodes on each member.
Outlook Foresee(const NeuralModel& model, const Network& policy, int horizon,
                uint64_t seed, int batches = 1);

}  // namespace nlq
