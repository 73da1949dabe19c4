#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/compute/graph.h"
#include "common/description.h"
#include "common/status.h"

namespace nlq {

// psi(x) = (x - setpoint, phi(x)): the n + d numbers that gains multiply, for
// the physical states `x`.
absl::StatusOr<Nodes> AddFeatures(const Description& plant,
                                  std::span<const std::string> basis,
                                  const Nodes& x, Graph& graph);

// psi of each physical state in `states`: count x n in, count x (n + d) out.
absl::StatusOr<std::vector<double>> EvaluateFeatures(
    const Description& plant, std::span<const std::string> basis,
    std::span<const double> states);

}  // namespace nlq
