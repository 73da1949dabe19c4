// Optima that owe nothing to the learner, and how far a run ends from them.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "client/math/matrix.h"
#include "common/plant.h"
#include "common/policy.h"
#include "tests/client/support/learning.h"

namespace nlq::testing {

// Over fixed episodes. Infinite if any ends early.
double MeanCost(Plant& plant, const Policy& policy, int horizon, int episodes);

// P, by iterating the Riccati equation.
Matrix RiccatiValue(const Matrix& a, const Matrix& b, const Matrix& q,
                    const Matrix& r);

// For one action of weight `r`, and states of weights `q`.
Policy LqrPolicy(const Matrix& a, const Vector& b, const Vector& q, double r);

// A policy to beat, with the plant that it runs on. That may report states that
// the learner wasn't shown.
struct Rival {
  Plant* plant;
  Policy policy;
  int episodes = 2048;  // To compare on.
};

struct Search {
  Policy from;
  double step = 1;  // The size of the first simplex.
  int horizon = 0;  // By default, the plant's.
  int episodes = 512;
};

// The gains at which Nelder and Mead's method ends, on the plant itself.
Rival SearchGains(Plant& plant, const Search& search);

// Whether the run is within `aim` of the rival, and within any bound that its
// verdict states, allowing three standard errors. Both run on the same seeds,
// which no search has seen. Shares leave out the cost's `constant` a step.
::testing::AssertionResult IsNear(const Rival& rival, Plant& plant,
                                  const Learned& learned,
                                  double aim = kTolerance, double constant = 0);

}  // namespace nlq::testing
