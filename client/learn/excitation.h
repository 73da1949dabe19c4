// Experiments that show how a plant answers its actions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/episode_runner.h"
#include "client/identify/dataset.h"
#include "client/identify/linear_fit.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

// Random actions, added to a policy's and kept within the action limits.
struct Excitation {
  Policy policy;
  Vector amplitude;  // The root mean square for each action; all 0 for none.
  int length = 0;    // Steps in an episode.
};

// Runs a trial on each of `seeds`: two episodes if a seed replays, else one.
absl::StatusOr<Experiment> RunExcited(EpisodeRunner& runner,
                                      const Excitation& excitation,
                                      std::span<const uint64_t> seeds,
                                      uint64_t seed);
int EpisodesPerTrial(const Description& plant);

// Runs trials for about `rows` more steps, or as many as the budget allows, and
// adds their steps and starts to `data`.
absl::Status Explore(EpisodeRunner& runner, const Excitation& excitation,
                     Index rows, uint64_t seed, Dataset& data);

struct Probe {
  Dataset data;
  Excitation bursts;  // As they were last sized.
  LinearFit fit;
};

// First contact with a plant, whose units are unknown. Short bursts, added to
// `start` if there is one, begin tiny and grow until each action's effect
// stands out, and no further.
absl::StatusOr<Probe> ProbePlant(EpisodeRunner& runner,
                                 std::span<const std::string> basis,
                                 const std::optional<Policy>& start,
                                 uint64_t seed);

}  // namespace nlq
