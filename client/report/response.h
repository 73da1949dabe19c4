#pragma once

#include <optional>
#include <vector>

#include "client/learn/method.h"
#include "common/description.h"

namespace nlq {

// How a loop behaved in recorded episodes.
struct Response {
  // The median of the steps after which an episode stays within 5% of its
  // greatest distance from the setpoint. Null if most never do.
  std::optional<int> settling_steps;
  // For each action, the request farthest from the trim.
  std::vector<double> peak_action;
  // Of the steps, those with some action at or past its limit.
  double saturated_share = 0;
};

// Distances weigh the states so that units don't matter: each by the farthest
// that it strays in these episodes.
Response MeasureResponse(const Description& plant, const Recording& recording);

// The values that an episode's state or action took, less the operating point.
// Actions are numbered after the states.
std::vector<double> Trace(const Description& plant, const Recording& recording,
                          int episode, int signal);

}  // namespace nlq
