// Policy gradient on the plant's own costs. The frozen model is corrected to
// first order, until its gradient is the plant's, so its errors can't decide
// where the run ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/learn/gradient_error.h"

namespace nlq {

struct Correction {
  // Begins at `policy`.
  static Correction From(const Design& design, const Policy& policy,
                         const Objective& objective);

  Policy anchor;  // Of the landscape that `theta` and `known` belong to.
  Vector theta;
  KnownError known;
  Index pairs = 0;  // For the next gradient.
  double damping = 0;
  int rounds = 0;
  int rejections = 0;     // In a row.
  int64_t last_gain = 0;  // Plant steps when a step last gained clearly.
};

// What a round found.
struct CorrectionRound {
  std::optional<Policy> tried;  // A step, and whether the plant accepted it.
  bool accepted = false;
  std::optional<Estimate> cost;  // On the plant.
  // The largest share of the cost that the model's error could still be losing.
  double resolution = INFINITY;
  bool exact = false;  // Whether a lone pair showed no error to speak of.
  std::optional<int> time_limit;  // The plant's own, if it cut episodes short.
  std::optional<std::string> stop;  // Why another round isn't worth its steps.
};

// The steps that the run may use, in all: those worth spending to look for a
// gain that hasn't shown itself, and those that its budget allows.
struct StepLimits {
  int64_t patience, budget;
};

// Measures the model's error, and steps if that shows a gain. Otherwise it
// plans a larger measurement, or stops.
absl::StatusOr<CorrectionRound> Correct(EpisodeRunner& runner,
                                        const Landscape& landscape,
                                        StepLimits limits, uint64_t seed,
                                        Correction& correction);

}  // namespace nlq
