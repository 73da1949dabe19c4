#pragma once

#include <span>
#include <vector>

#include "common/compute/kernels.h"
#include "server/portable_tape.h"

namespace nlq {

// Where episodes start, about the setpoint.
struct StartDistribution {
  enum class Shape : uint8_t { kBox, kGaussian, kSphere, kGiven };

  static StartDistribution AtRest(int n) {
    return {.spread = std::vector<double>(n)};
  }

  Shape shape = Shape::kBox;
  // For each state: the half-width, the standard deviation or the radius. For
  // given starts, how far they are seen to lie from the setpoint.
  std::vector<double> spread;
  PortableTape given;  // From the exogenous rows to the states.

  // Fills one tile of physical states.
  void Sample(std::span<const double> setpoint, const LaneKeys& keys,
              const Row* exogenous, Row* states) const;
};

}  // namespace nlq
