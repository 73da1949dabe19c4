#pragma once

#include <vector>

#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

// What recorded episodes of one policy say about where its loop is heading. An
// episode settles if it comes to rest, is still decaying, only wanders with
// the noise, hunts close to the setpoint or is ended there by the plant. It
// does not if it ends early elsewhere, grows, runs away from the others or
// comes to rest far from them.
struct Settling {
  int episodes = 0;
  int settled = 0;
  // Neither measurably decaying nor growing. Longer episodes tell slow decay
  // from slow growth; a limit cycle stays undecided.
  int undecided = 0;
  // Whether longer episodes might show that more of them settle.
  bool doubtful = false;
  // For each state, how far from the setpoint the settled episodes come to
  // rest: 0 where that can't be told from 0. Empty if none does.
  std::vector<double> offset;

  double share() const { return static_cast<double>(settled) / episodes; }
  bool MostSettle() const { return 2 * settled >= episodes; }
};

// `recorded` holds at least one episode, recorded over `horizon` steps.
Settling MeasureSettling(const Description& plant,
                         const RolloutResult& recorded, int horizon);

}  // namespace nlq
