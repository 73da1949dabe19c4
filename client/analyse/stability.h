// Whether a loop holds, on the plant or on a model: it loses at most 1% of
// episodes, and stays bounded far past the horizon. It needn't come to rest.
#pragma once

#include <cstdint>
#include <vector>

#include "client/identify/model.h"
#include "common/policy.h"

namespace nlq {

struct Stability {
  enum Answer { kHolds, kUndecided, kFails };

  // Of the horizon's length. A lost one diverged, or ended early short of a
  // goal.
  int episodes = 0;
  int lost = 0;
  bool bounded = true;
  // On a model, the mean cost of a step within the horizon and in long
  // episodes.
  double usual_cost = 0;
  double long_cost = 0;

  double LostShare() const { return static_cast<double>(lost) / episodes; }
  // Wilson's bound on that share, from above (1) or from below (-1).
  double LostBound(int side) const;
  Answer Judge() const;
  // On the balance of the evidence, however thin.
  bool LikelyHolds() const;
  // Whether the loop is still far from its steady state at the horizon.
  bool Unsettled() const;
};

// How many episodes, with none lost, show that a loop holds.
int EpisodesToHold();

// How many steps are far past `horizon`.
int LongHorizon(int horizon);

// Each of `paths` is a long episode that wasn't lost, with a row for each of
// some evenly spaced steps: the outputs less the setpoint, then any cost.
bool StaysBounded(const std::vector<Matrix>& paths, int lost, int outputs);

// The same for episodes that a plant ran. Those lost within `horizon` count
// towards the lost share instead.
bool StaysBounded(const Description& plant, const Experiment& experiment,
                  int horizon);

// On `episodes` of the model, and a few long ones. If `lenient`, a mode that
// grows too slowly for the data to tell is taken for a lasting load.
Stability StabilityOnModel(const Model& model, const Policy& policy,
                           int horizon, Index episodes, uint64_t seed,
                           bool lenient = true);

}  // namespace nlq
