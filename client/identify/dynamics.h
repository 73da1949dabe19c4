// Plants whose outputs are their whole state, by sparse regression.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client/identify/dataset.h"
#include "client/identify/expansion.h"

namespace nlq {

// A nonlinear model of one step, without its noise.
struct FittedDynamics {
  // The change in the state over a step or, if `continuous`, its rate of
  // change, to be integrated by one Runge-Kutta step. Physical laws have few
  // terms in continuous time, and many once sampled.
  Expansion change;
  bool continuous = false;
  bool exact = false;  // Whether it fits to rounding, but for noise.
  // A state with a period wraps to within half of one from its centre.
  Vector periods, centres;

  // The next state, for `z`: the physical states, then the applied actions.
  Nodes Add(const Description& plant, const Nodes& z, Graph& graph) const;
};

// The search for terms goes on from those of `previous`, a fit on the same
// basis, which must be known to parse. With none there is no search, since data
// from before the loop is closed would mislead it.
FittedDynamics FitDynamics(const Description& plant,
                           std::span<const std::string> basis,
                           const Dataset& data,
                           const std::optional<FittedDynamics>& previous,
                           uint64_t seed);

// What the model leaves unexplained of each row's next state.
Matrix Residuals(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data);

}  // namespace nlq
