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
  void AddTo(Row* states, const LaneKeys& keys, uint64_t counter) const {
    if (!sources_.empty()) Add(states, keys, counter);
  }

 private:
  // Out of line, so that a plant without noise doesn't pay for the call.
  void Add(Row* states, const LaneKeys& keys, uint64_t counter) const;

  struct Source {
    int row;
    double deviation;
  };
  std::vector<Source> sources_;
};

// Wraps or rounds some rows of a tile, in place.
class RowAdjustment {
 public:
  RowAdjustment(const std::vector<int>& angles,
                const std::vector<double>& resolution);
  void ApplyTo(Row* rows) const {
    if (!rows_.empty()) Adjust(rows);
  }

 private:
  void Adjust(Row* rows) const;

  std::vector<int> rows_;
  Tape tape_;
};

// A PlantSpec in the form that a step uses.
struct EpisodeRules {
  explicit EpisodeRules(PlantSpec plant);

  PlantSpec spec;
  Description published;
  // Both read (states, requested actions, exogenous rows, history). The first
  // gives an Actuation's drive, the cost if the spec has one, and the next
  // history. The second gives the outputs, unless they are the states.
  Tape prepare;
  std::optional<Tape> measure;
  int drive_rows = 0;
  std::vector<double> first_history;
  AddedNoise process_noise;
  RowAdjustment wrapped_states;
  AddedNoise measurement_noise;
  RowAdjustment readings;
  Bounds finite_actions;
  Bounds finite_cost;
  Bounds finite_outputs;
  Bounds undiverged;
  Bounds allowed;  // Undiverged, and within the state limits.
};

}  // namespace nlq
