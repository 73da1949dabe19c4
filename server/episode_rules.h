#pragma once

#include <vector>

#include "common/compute/kernels.h"
#include "common/compute/tape.h"
#include "server/plant_spec.h"

namespace nlq {

// Gaussian noise on the states that have any.
class AddedNoise {
 public:
  explicit AddedNoise(const std::vector<double>& deviations);
  void AddTo(Row* states, const LaneKeys& keys, uint64_t counter) const;

 private:
  struct Source {
    int row;
    double deviation;
  };
  std::vector<Source> sources_;
};

// A PlantSpec in the form that a step uses.
struct EpisodeRules {
  explicit EpisodeRules(PlantSpec plant);

  PlantSpec spec;
  // From states and requested actions to applied actions and, if there are
  // weights, the cost.
  Tape prepare;
  AddedNoise process_noise;
  AddedNoise measurement_noise;
  Bounds finite_actions;
  Bounds finite_cost;
  Bounds undiverged;
  Bounds allowed;  // Undiverged, and within the state limits.
};

}  // namespace nlq
