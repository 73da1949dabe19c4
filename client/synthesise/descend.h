#pragma once

#include "client/synthesise/landscape.h"

namespace nlq {

// Minimise, over theta:
//
//   model's cost + correction'theta + damping |theta - from|^2.
struct DescentProblem {
  double tolerance = 0;  // The result should be well within this of the best.
  Vector from;           // Or empty, for 0.
  Vector correction;     // The plant's gradient less the model's, or empty.
  double damping = 0;
};

struct Descent {
  Vector theta;
  double gain = 0;  // The fall in the corrected cost, without the damping.
  // What is left to gain, by the last gradient and the sample's error.
  double remaining = 0;
  double sampling_gap = 0;  // The part of that which is the sample's.
  Estimate cost;            // In the plant's units.
  // The share of the best cost lost to simulating just one episode.
  double spread = 0;
  int runaways = 0;
  Index episodes = 0;  // In the last sample.
};

// Uses as many simulated episodes as the tolerance needs, within a bound on the
// work.
Descent Descend(const Landscape& landscape, DescentProblem problem);

}  // namespace nlq
