// Regression of the outputs on their past and that of the actions: an
// autoregressive model with exogenous inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client/identify/dynamics.h"
#include "client/identify/predictor.h"

namespace nlq {

// Whether the past explains what `dynamics` leave unexplained, so that the
// outputs are not the plant's whole state.
bool PastMatters(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data);

// For each output, whether the past of anything else helps to predict it. If
// not, it is a reference or a measured disturbance (Granger, 1969).
std::vector<bool> Driven(const Description& plant, const Dataset& data);

// Whether the cost depends on the action before, as when moves are charged.
bool MovesCost(const Description& plant, const Dataset& data);

// The regression as a predictor in balanced coordinates, so that its first
// states make one of lower order. That is predictor-based subspace
// identification (Chiuso, 2007), which stays consistent in closed loop. The
// search for nonlinear terms goes on from `terms`. Null if episodes are too
// short.
std::optional<Predictor> FitArx(const Description& plant,
                                std::span<const std::string> basis,
                                const Dataset& all, const Terms& terms,
                                const Vector& floor, uint64_t seed);

// A predictor whose state is the outputs less their noise, with the actuator
// and terms of `like`, if pairs of episodes show that the actions move nothing
// else.
std::optional<Predictor> FitOutputsAsStates(const Description& plant,
                                            const Dataset& all,
                                            const Predictor& like,
                                            const Vector& floor);

}  // namespace nlq
