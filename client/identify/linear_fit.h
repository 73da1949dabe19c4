#pragma once

#include <span>
#include <string>

#include "client/identify/dataset.h"
#include "client/identify/quadratic_cost.h"
#include "client/math/matrix.h"
#include "client/synthesise/riccati.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

// A plant in the paper's form, on deviations: x' = A x + C phi(x) + B u.
struct LinearFit {
  Matrix a, b, c;
  QuadraticCost cost;
  Vector scale;   // Of each state, then of each action.
  Vector misfit;  // Each state's error in predicting what an action changes.
  Vector noise;   // And in predicting the state itself.
  bool exact = false;  // Whether the misfit is down to rounding.
};

// If `sceptical`, an entry of A, B or C is 0 unless the evidence is strong.
absl::StatusOr<LinearFit> FitLinear(const Description& plant,
                                    std::span<const std::string> basis,
                                    const Dataset& data,
                                    bool sceptical = false);

// The fit's LQR solution, in physical units. A fitted cost that is slightly
// indefinite is first made definite.
absl::StatusOr<LqrSolution> Regulate(const LinearFit& fit);

// [K1 K2] of the paper's K^lin, where K2 = (R + B'PB)^-1 B'PC.
Matrix LinearGains(const LinearFit& fit, const LqrSolution& solution);

// Steps in which a loop of this spectral radius shrinks to 1% of its start.
int SettlingSteps(double radius);

}  // namespace nlq
