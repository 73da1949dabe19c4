#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/learn/options.h"
#include "common/description.h"
#include "common/flags.h"

namespace nlq {

// The flags of `learn` that shape its result, as they were typed.
struct LearnRequest {
  std::optional<std::string> method;
  std::optional<uint64_t> seed;
  std::optional<int64_t> max_steps;
  std::optional<std::string> max_time;
  std::optional<int64_t> max_episodes;
  std::vector<std::string> data;
  std::optional<std::string> start;
  std::optional<std::string> basis;
  std::optional<std::string> memory;
  std::optional<std::string> structure;
  std::optional<std::string> loops;
  std::optional<int> horizon;
  std::optional<double> tolerance;
  std::optional<double> gain_margin;
  std::optional<double> phase_margin;
  std::optional<int> rollouts;
  std::optional<double> radius;
  std::optional<double> step_size;
  std::optional<int> iterations;

  void Declare(Flags flags);

  // What can be checked without a plant, for a run of `method_name`.
  absl::Status Check(const std::string& method_name) const;

  // `options`, with each flag that was given laid over it.
  absl::StatusOr<LearnOptions> Apply(LearnOptions options,
                                     const Description& plant) const;

  // As words of a command, with the method and seed of `options`.
  std::vector<std::string> Words(const LearnOptions& options) const;
};

// One line that a POSIX shell splits into these words.
std::string ShellLine(const std::vector<std::string>& words);

}  // namespace nlq
