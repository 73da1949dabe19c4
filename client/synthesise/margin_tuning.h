// Trades cost for gain and phase margins.
#pragma once

#include "client/analyse/margins.h"
#include "client/synthesise/design.h"

namespace nlq {

// The least margins at every actuator. One that is 0 asks for nothing.
struct MarginGoal {
  double gain = 0;   // In dB, both up and down.
  double phase = 0;  // In degrees.

  // The share of the goal that the worse of the two margins reaches.
  double Reached(const Margins& margins) const;
  bool IsMet(const Margins& margins) const { return Reached(margins) >= 1; }
};

struct TunedPolicy {
  Policy policy;
  Margins margins;   // The worst over the actuators.
  double price = 0;  // What it costs more on the model, as a share.
};

Sensitivity SensitivityOf(const Model& model, const Policy& policy,
                          int horizon);

// `policy` as it stands.
TunedPolicy Untuned(const Model& model, const Policy& policy, int horizon);

// The cheapest policy near `policy` that meets the goal, or else the one that
// comes nearest for `most_price`. `policy` is taken for the cheapest of all, so
// whatever else has shaped it is kept to first order. An unstable loop has no
// margins to raise, and stays as it is.
TunedPolicy TuneMargins(const Design& design, const Policy& policy,
                        const MarginGoal& goal, double most_price);

}  // namespace nlq
