// What a run may spend on its plant.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/learn/options.h"
#include "common/status.h"

namespace nlq {

// In seconds, for text such as "90s", "45min" or "1h30m".
absl::StatusOr<double> ParsePlantTime(const std::string& text);

// The steps that --max-steps and --max-time allow, if either was given.
std::optional<int64_t> StepBudget(const LearnOptions& options,
                                  const Description& plant);

// What the guided method plans to spend. Episodes count only on a rig.
struct Allowance {
  int64_t steps;
  int64_t episodes;
};

// On a rig that is the budget, if one was given. Otherwise it is what the
// tolerance is worth, less part of the `known_rows` that --data brought.
Allowance AllowanceOf(const LearnOptions& options, const Description& plant,
                      int64_t known_rows);

// A line for the user, in steps, episodes and plant time.
std::string DescribeBudget(const LearnOptions& options,
                           const Description& plant, int64_t known_rows);

}  // namespace nlq
