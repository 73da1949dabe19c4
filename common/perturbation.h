// Gains that client and server both draw from an episode's seed, so that they
// needn't be sent. docs/protocol.md has the recipe.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/compute/tiles.h"

namespace nlq {

// For each seed, a point that is uniform on the sphere of `radius` about
// `gains`.
Tiles PerturbedGains(std::span<const uint64_t> seeds,
                     std::span<const double> gains, double radius);
// The same, into an episode-major array.
void WritePerturbedGains(std::span<const uint64_t> seeds,
                         std::span<const double> gains, double radius,
                         std::span<double> values);

}  // namespace nlq
