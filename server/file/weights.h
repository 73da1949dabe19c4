#pragma once

#include "common/file/section.h"
#include "server/plant_spec.h"

namespace nlq {

// Reads Q, which must be positive semidefinite, and R, which must be positive
// definite. Each is a multiple of the identity, a diagonal or a matrix.
absl::StatusOr<CostWeights> ReadWeights(const Section& file,
                                        const Description& plant);

}  // namespace nlq
