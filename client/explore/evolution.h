// Where a search on the model only finds its errors, linear policies compete on
// the plant itself: random ones first, then ever smaller mutations of the best
// few. This finds gaits that no gradient leads to. The model only picks which
// of many to try, as in surrogate-assisted evolution (Jin, 2011). A short
// episode screens that one, and only a promising one gets a longer.
#pragma once

#include <cstdint>
#include <vector>

#include "client/episode_runner.h"
#include "client/neural/neural_model.h"

namespace nlq {

struct Evolution {
  struct Member {
    Weights weights;
    double cost = 0;  // Projected to the whole horizon.
  };

  // For about `steps` on the plant.
  static Evolution Begin(const NeuralModel& model, int64_t steps);

  Network Best() const;
  bool Finished() const { return spent >= steps; }

  Network form;
  std::vector<Member> elite;  // The best first.
  int64_t steps = 0;
  int64_t spent = 0;
};

// What a policy is run with.
struct Arena {
  EpisodeRunner* runner;
  const NeuralModel* model;
  Dataset* data;  // Gets each episode.
  int horizon;
  bool charges_excess;
  double unskilled_cost;  // Of an episode under random actions.
};

// From one of the longer episodes.
absl::StatusOr<double> ProjectedCost(const Arena& arena, const Network& policy,
                                     uint64_t seed);

// Goes on for about `steps`.
absl::Status Evolve(const Arena& arena, int64_t steps, uint64_t seed,
                    Evolution& evolution);

}  // namespace nlq
