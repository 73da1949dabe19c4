#pragma once

#include <span>
#include <vector>

#include "common/compute/kernels.h"

namespace nlq {

// Where episodes start, about the setpoint.
struct StartDistribution {
  enum class Shape : uint8_t { kBox, kGaussian, kSphere };

  Shape shape = Shape::kBox;
  // For each state: the half-width, the standard deviation or the radius.
  std::vector<double> spread;

  // Fills one tile of physical states.
  void Sample(std::span<const double> setpoint, const LaneKeys& keys,
              uint64_t counter, Row* states) const;
};

}  // namespace nlq
