#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/identify/dataset.h"
#include "client/identify/expansion.h"
#include "client/identify/linear_fit.h"

namespace nlq {

// A nonlinear model of one step, without its noise.
struct FittedDynamics {
  // The change in the state over a step or, if `continuous`, its rate of
  // change, to be integrated by one Runge-Kutta step. Physical laws have few
  // terms in continuous time, and many once sampled.
  Expansion change;
  bool continuous = false;
  bool exact = false;  // Whether it fits to rounding, but for noise.

  // The next state, for `z`: the physical states, then the applied actions.
  Nodes Add(const Description& plant, const Nodes& z, Graph& graph) const;
};

// The search for terms goes on from those of `previous`, a fit on the same
// basis, which must be known to parse.
FittedDynamics FitDynamics(const Description& plant,
                           std::span<const std::string> basis,
                           const Dataset& data,
                           const std::optional<FittedDynamics>& previous,
                           uint64_t seed);

// With the plain terms alone, which is safest until there are data from the
// closed loop.
FittedDynamics FitPlainDynamics(const Description& plant,
                                std::span<const std::string> basis,
                                const Dataset& data);

// How well the plain terms and `picked` fit these states as a map: the lower,
// the better.
double DeviancePerRow(const Description& plant,
                      std::span<const std::string> basis, const Terms& picked,
                      const Dataset& data, const std::vector<int>& states);

// What the model leaves unexplained of each row's next state.
Matrix Residuals(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data);

// `fit`, with the model's tangent at the operating point for A and B, and C =
// 0.
LinearFit Tangent(const Description& plant, const FittedDynamics& dynamics,
                  LinearFit fit);

}  // namespace nlq
