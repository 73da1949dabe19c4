// Functions of the states and actions, fitted as sparse sums of terms.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "client/identify/terms.h"
#include "client/math/matrix.h"
#include "common/compute/graph.h"
#include "common/description.h"

namespace nlq {

struct Expansion {
  Terms plain;          // Those that any such function may be expected to have.
  Terms picked;         // Those that the data called for.
  Matrix coefficients;  // Outputs x terms, the plain ones first.
  // Picked terms are held at their value at the edge of this range, a little
  // wider than the data's, since high powers extrapolate wildly.
  Vector low, high;

  // The outputs at `z`: the physical states, then the actions.
  Nodes Add(const Description& plant, const Nodes& z, Graph& graph) const;
  Nodes Clip(const Nodes& z, Graph& graph) const;
};

// Each row of `targets` is to be matched by the weighted sum of the expansion
// over that row of each of `points`. Rows come as in an Arrangement.
struct ExpansionProblem {
  const Description* plant;
  std::span<const std::string> basis;
  // The last is the constant, which needs as much evidence as a picked term,
  // since a false drift does more harm than a false slope.
  Terms plain;
  std::vector<Matrix> points;
  std::vector<double> weights = {1};
  Matrix targets;
  Index pairs = 0;
  // If set, takes the terms' values at the points to the columns to regress on.
  std::function<Matrix(const Matrix&)> filter;
};

struct ExpansionFit {
  Expansion expansion;
  double criterion;  // These three are as in Regression.
  double deviance;
  bool exact;
};

// Fits the plain terms and those of `picked` that prove their worth.
ExpansionFit FitExpansion(const ExpansionProblem& problem, const Terms& picked);

// The same, after one round of looking for more terms.
ExpansionFit GrowExpansion(const ExpansionProblem& problem, Terms picked,
                           uint64_t seed);

}  // namespace nlq
