#pragma once

#include <cstdint>
#include <optional>

#include "client/identify/dataset.h"
#include "client/identify/expansion.h"
#include "client/identify/quadratic_cost.h"
#include "common/compute/graph.h"

namespace nlq {

// A step's cost, less the constant that no policy changes.
struct CostModel {
  static CostModel Of(const Dataset& data, const QuadraticCost& quadratic);

  QuadraticCost quadratic;
  std::optional<Expansion> shape;  // Replaces a quadratic that doesn't fit.
  double constant = 0;
  double usual = 0;  // The mean in the data, above the constant.

  // For a model's `state` and the actions `u` that the plant charges for.
  Node Add(const Description& plant, const Nodes& state, const Nodes& u,
           Graph& graph) const;
};

// For outputs that are the whole state. `quadratic` is the least-squares fit to
// the same data.
CostModel FitCost(const Description& plant, const Dataset& data,
                  const QuadraticCost& quadratic, uint64_t seed);

}  // namespace nlq
