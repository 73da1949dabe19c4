#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/compute/graph.h"
#include "common/description.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

// x - setpoint, with each angle taken the shorter way round.
Nodes Deviations(const Description& plant, const Nodes& x, Graph& graph);

// psi(x, z) = (x - setpoint, phi(x, z)): the n + d numbers that gains multiply,
// for the physical states `x` and any memory `z`, whose entries have `names`.
absl::StatusOr<Nodes> AddFeatures(const Description& plant,
                                  std::span<const std::string> basis,
                                  const Nodes& x, Graph& graph,
                                  const std::vector<std::string>& names = {},
                                  const Nodes& z = {});

// psi of each physical state in `states`: count x n in, count x (n + d) out.
absl::StatusOr<std::vector<double>> EvaluateFeatures(
    const Description& plant, std::span<const std::string> basis,
    std::span<const double> states);

// psi(y, z) along one recorded episode, from its start: T x n outputs and T x p
// actions, as requested, in; T x (n + d) out. The policy's gains aren't read.
absl::StatusOr<std::vector<double>> ReplayFeatures(
    const Description& plant, const Policy& policy,
    std::span<const double> outputs, std::span<const double> actions);

}  // namespace nlq
