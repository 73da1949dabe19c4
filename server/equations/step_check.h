#pragma once

#include "server/equations/dynamics.h"
#include "server/start_distribution.h"

namespace nlq {

inline constexpr int kMaxSubsteps = 16'384;

// Fails if halving the RK4 step moves a state by over 1% of its starting
// spread, and then names a number of substeps that works.
absl::Status CheckStepSize(const Dynamics& dynamics, const Description& plant,
                           const StartDistribution& starts);

}  // namespace nlq
