#pragma once

#include <optional>
#include <span>
#include <string>

#include "client/identify/dataset.h"
#include "client/identify/quadratic_cost.h"
#include "client/math/matrix.h"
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
// A cost with many cross terms is slow to fit, so an `exact_cost` from earlier
// data stands if it is exact on these too.
absl::StatusOr<LinearFit> FitLinear(
    const Description& plant, std::span<const std::string> basis,
    const Dataset& data, bool sceptical = false,
    const std::optional<QuadraticCost>& exact_cost = {});

// Names a term of `basis` that isn't finite at some row of `outputs`. It would
// make the action NaN even at a gain of 0.
absl::Status ExpectFiniteBasis(const Description& plant,
                               std::span<const std::string> basis,
                               const Matrix& outputs);

}  // namespace nlq
