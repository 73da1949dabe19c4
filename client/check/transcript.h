#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/episodes.h"

namespace nlq {

// One episode as the check sent it and as the server answered.
struct Transcript {
  uint64_t seed = 0;
  std::vector<double> start;    // n, or empty for the plant's own.
  std::vector<double> actions;  // horizon x p

  std::vector<double> states;  // (steps + 1) x n
  std::vector<double> costs;   // One for each step taken.
  Ending ending = Ending::kRunning;
};
using Transcripts = std::vector<Transcript>;

// An error shows the first pair of values that are further apart than a single
// precision simulator's rounding. The tables have `width` values a step.
absl::Status ExpectClose(const char* what, std::span<const double> expected,
                         std::span<const double> got, size_t width);

// The same, for all that the server answered about a plant with n states.
absl::Status ExpectSameEpisode(const Transcript& expected,
                               const Transcript& got, size_t n);

}  // namespace nlq
