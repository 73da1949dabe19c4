#pragma once

#include <vector>

#include "server/actuators.h"

namespace nlq {

// The exact step of dx/dt = A x + B u over dt, with each action held:
//
//   next x = Phi x + Gamma_early u_early + Gamma_late u_late,
//
// where u_late takes over from u_early when the action's dead time runs out.
// Takes [A B], and returns [Phi Gamma_early Gamma_late], both row by row. The
// last block is left out if every dead time is whole.
std::vector<double> Discretise(const std::vector<double>& a_and_b, int n,
                               const std::vector<ActuatorLimits>& actuators,
                               double dt);

}  // namespace nlq
