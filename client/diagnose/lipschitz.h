#pragma once

#include <span>
#include <string>

#include "client/math/matrix.h"
#include "common/description.h"

namespace nlq {

// How fast the basis phi changes. The constants are the largest seen, and
// infinite if phi, or its Jacobian, jumps or isn't finite.
struct Smoothness {
  Vector at_setpoint;
  Matrix tangent;  // The Jacobian there.
  double l = 0;
  double l_prime = 0;
  // Whether the slope stays bounded far beyond the states as well.
  bool global = true;
};

// Among and between the rows of `states`. The basis must be known to parse.
Smoothness MeasureSmoothness(const Description& plant,
                             std::span<const std::string> basis,
                             const Matrix& states);

}  // namespace nlq
