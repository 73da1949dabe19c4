#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/description.h"
#include "common/policy.h"

namespace nlq {

// What a run is asked to do. An option that is unset is chosen from the data.
struct LearnOptions {
  std::string method = "guided";
  uint64_t seed = 1;
  std::optional<int64_t> max_steps;
  std::optional<double> max_time;  // On the plant's clock, in seconds.
  std::optional<int64_t> max_episodes;
  // Start from this policy, and add all excitation to it.
  std::optional<Policy> start;
  // Replaces the plant's basis.
  std::optional<std::vector<std::string>> basis;
  // Steps in an episode: the paper's T + 1.
  std::optional<int> horizon;

  // For `guided`.
  std::vector<std::string> data;  // The logs and runs that it began with.
  double tolerance = 1e-3;        // The aim, as a share of the best cost.
  bool auto_basis =
      false;  // Pick the basis from the data, though the plant has one.
  std::optional<int>
      memory;  // The most states of memory, or unset for as many as pay.
  // The least margins at each actuator, in dB and in degrees.
  std::optional<double> gain_margin;
  std::optional<double> phase_margin;

  // If set, the result is a PID controller for these pairs of an output and an
  // action, or for pairs that the run picks.
  std::optional<std::vector<std::array<int, 2>>> pid_loops;

  // For `paper` and `two-point`: J, r, eta and M.
  std::optional<int> rollouts;
  std::optional<double> radius;
  std::optional<double> step_size;
  std::optional<int> iterations;
};

bool RequiresMargins(const LearnOptions& options);

// The terms of a policy's basis that don't use its memory.
std::vector<std::string> OutputTerms(const Description& plant,
                                     const Policy& policy);

struct PolicyClass;

// The controllers that the options leave a run to choose from.
PolicyClass ClassOf(const LearnOptions& options, const Description& plant);

}  // namespace nlq
