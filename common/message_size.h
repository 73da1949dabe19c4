// How many episodes one call can carry without passing gRPC's message limit.
#pragma once

#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

int MaxStepEpisodes(const Description& plant);

// The room that a request's memory takes, counted in numbers.
size_t MemoryValues(const RolloutRequest& request);

// What the size of a Rollout's messages depends on.
struct RolloutShape {
  int horizon = 0;
  size_t values_sent = 0;    // For each episode: start, gains and excitation.
  size_t values_shared = 0;  // For all episodes: gains and memory.
  bool record = false;
  size_t values_drawn = 0;  // For each episode: perturbed gains.

  static RolloutShape Of(const RolloutRequest& request,
                         const Description& plant);
};

// 0 if not even one episode fits.
int MaxRolloutEpisodes(const Description& plant, const RolloutShape& shape);

}  // namespace nlq
