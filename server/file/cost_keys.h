#pragma once

#include "common/file/section.h"
#include "server/file/output_keys.h"
#include "server/file/weights.h"

namespace nlq {

bool HasCost(const Section& file);
absl::Status ExpectCost(const Section& file);

// The cost of `weights`, on the deviations of `weighed` from `centre` and of
// the requested actions from the trim.
Formula QuadraticCost(const CostWeights& weights, const Formula& weighed,
                      std::span<const double> centre, const PlantSpec& spec);

// Reads `cost`, or `Q`, `R` and `N`, where they are given. Q weighs `weighed`.
absl::Status ReadCost(const Section& file, const Quantities& weighed,
                      const Quantities& outputs, Vocabulary& words,
                      PlantSpec& spec);

}  // namespace nlq
