#pragma once

#include "client/synthesise/landscape.h"

namespace nlq {

// Minimise, over theta:  model's cost + tilt'theta + damping |theta - from|^2.
struct DescentProblem {
  Vector from;
  Vector tilt;  // The plant's slope less the model's.
  double damping = 0;
  double tolerance = 0;  // The result should be well within this of the best.
};

struct Descent {
  Vector theta;
  double gain = 0;  // The fall in the tilted cost, without the damping.
  Estimate cost;    // In the plant's units.
  // The share of the best cost lost to simulating just one episode.
  double spread = 0;
  int runaways = 0;
};

// Uses as many simulated episodes as the tolerance needs, within a bound on the
// work.
Descent Descend(const Landscape& landscape, const DescentProblem& problem);

}  // namespace nlq
