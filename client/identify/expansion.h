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

// Where nonlinear terms are trusted: a little beyond the data. Past it they are
// held at their value at the edge, since high powers extrapolate wildly.
struct TrustedRange {
  Vector low, high;

  static TrustedRange Around(const Matrix& points);
  Nodes Clip(const Nodes& z, Graph& graph) const;
};

struct Expansion {
  Terms plain;          // Those that any such function may be expected to have.
  Terms picked;         // Those that the data called for.
  Matrix coefficients;  // Outputs x terms, the plain ones first.
  TrustedRange range;   // Of the picked terms.

  // The outputs at `z`: the physical states, then the actions.
  Nodes Add(const Description& plant, const Nodes& z, Graph& graph) const;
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
};

struct ExpansionFit {
  Expansion expansion;
  double criterion;  // These two are as in Regression.
  bool exact;
};

// Fits the plain terms and those of `picked` that prove their worth.
ExpansionFit FitExpansion(const ExpansionProblem& problem, const Terms& picked);

// How many terms each target may gain at once.
enum class Admission : uint8_t { kSingly, kInBulk };

// The same, after one round of looking for more terms.
ExpansionFit GrowExpansion(const ExpansionProblem& problem, Terms picked,
                           uint64_t seed,
                           Admission admission = Admission::kInBulk);

}  // namespace nlq
