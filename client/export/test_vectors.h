#pragma once

#include <string>
#include <vector>

#include "client/export/realisation.h"

namespace nlq {

struct Bench;

// Measurements, with the actions that the policy gives in double precision.
struct TestVectors {
  struct Step {
    bool reset;  // Whether it is a first step.
    std::vector<double> x, u;
  };

  std::vector<Step> steps;
  // For each action, what a sound build of the export stays within.
  std::vector<double> tolerance;
  // The largest error of the realisation, as a share of an action's range here.
  double error = 0;
};

// The measurements are exact in the realisation's precision.
absl::StatusOr<TestVectors> MakeTestVectors(const StoredPolicy& stored,
                                            const Realisation& realisation,
                                            const Bench& bench);

// With a row for each step, and the plant's names.
std::string VectorsAsCsv(const TestVectors& vectors, const Description& plant);

}  // namespace nlq
