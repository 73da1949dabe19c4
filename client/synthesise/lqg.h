// Controllers for a model's linearisation.
#pragma once

#include <optional>

#include "client/identify/model.h"
#include "client/synthesise/riccati.h"
#include "common/policy.h"

namespace nlq {

// The fit's LQR solution, in physical units. A cost that is slightly indefinite
// is first made definite. Each step counts `discount` squared times as much as
// the last. Modes that no action reaches, such as references, are taken to
// decay very slowly if they don't already.
absl::StatusOr<LqrSolution> Regulate(const LinearFit& fit, double discount = 1);

// The growth in a step of the fastest mode that no action reaches, or 0 if the
// cost doesn't see it.
double UnreachableGrowth(const LinearFit& fit);

// [K1 K2] of the paper's K^lin, where K2 = (R + B'PB)^-1 B'PC.
Matrix LinearGains(const LinearFit& fit, const LqrSolution& solution);

// Steps in which a loop of this spectral radius shrinks to 1% of its start.
int SettlingSteps(double radius);

// `gain` on the outputs and, if the model has hidden states, on an observer's
// estimate of them. The observer is the model's Kalman filter. It also takes
// what is unknown at the start of an episode to be drawn afresh at the rate
// `renewal` a step, which is what gives integral action against a load.
Policy LqgPolicy(const Model& model, const Matrix& gain, double renewal);

}  // namespace nlq
