// PID control, for those who must deliver it:
//
//   u = trim - Kp e - Ki sum(e) - Kd (e - f),    f' = f + filter (e - f).
//
// e is an output's error from its setpoint, or from a reference that the cost
// makes it follow. Back-calculation keeps the sum from winding up.
#pragma once

#include <string>
#include <vector>

#include "client/synthesise/margin_tuning.h"

namespace nlq {

struct PidLoop {
  int output = 0;
  int action = 0;
};

struct PidDesign {
  Policy policy;
  std::vector<std::string> settings;  // Of each loop, in the standard form.
};

// With no `loops`, each action is paired with the output that it moves most, of
// those that the cost sees.
PidDesign TunePid(const Design& design, std::vector<PidLoop> loops);

// The loops' settings, or none if TunePid couldn't have made the policy.
std::vector<std::string> PidSettings(const Description& plant,
                                     const Policy& policy);

// TuneMargins for a policy that has PidSettings, which keeps its form. It goes
// all the way or not at all, if the price is bounded.
TunedPolicy TunePidMargins(const Design& design, const Policy& policy,
                           const MarginGoal& goal, double most_price);

}  // namespace nlq
