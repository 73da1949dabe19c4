// A plant may end an episode because it has reached its goal. The protocol has
// one word for that and for a crash, so the states must tell them apart.
#pragma once

#include <vector>

#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

// For each recorded episode, whether the plant ended it at the setpoint: within
// its limits, and with every state much nearer than it had been.
std::vector<bool> FindArrivals(const Description& plant,
                               const RolloutResult& recorded, int horizon);

// Gives those episodes the ending kHorizon, since their costs are whole.
void MarkArrivals(const Description& plant, int horizon,
                  RolloutResult& recorded);

// These two see only what has been marked.
inline bool Arrived(const RolloutResult& result, int episode, int horizon) {
  return result.endings[episode] == Ending::kHorizon &&
         result.steps[episode] < horizon;
}
int CountArrivals(const RolloutResult& result, int horizon);

}  // namespace nlq
