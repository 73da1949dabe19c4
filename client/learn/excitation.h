// Experiments that show how a plant answers its actions.
#pragma once

#include <cstdint>
#include <span>

#include "client/episode_runner.h"
#include "client/identify/dataset.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

// Random actions, added to a policy's and kept within the action limits.
struct Excitation {
  Policy policy;
  Vector amplitude;  // The root mean square for each action; all 0 for none.
  int length = 0;    // Steps in an episode.
  // Half of the excitation is white, and half is held for up to this many
  // steps, so that slow modes show too.
  int longest_hold = 1;
  // Whether the first pair has opposite excitation, so that a third episode
  // with none completes a triple. See Dataset::Triples.
  bool with_triple = false;
  bool paired =
      true;  // Whether to use common random numbers, if a seed replays.
};

// Runs a trial on each of `seeds`: two episodes if they are paired, else one.
absl::StatusOr<Experiment> RunExcited(EpisodeRunner& runner,
                                      const Excitation& excitation,
                                      std::span<const uint64_t> seeds,
                                      uint64_t seed);
int EpisodesPerTrial(const Description& plant, const Excitation& excitation);

// Runs trials for about `rows` more steps, or as many as the budget allows, and
// adds their steps and starts to `data`.
absl::Status Explore(EpisodeRunner& runner, const Excitation& excitation,
                     Index rows, uint64_t seed, Dataset& data,
                     double usual_cost = INFINITY);

// The first outputs of an episode on each of `seeds`, at one step each.
absl::StatusOr<Matrix> DrawStarts(EpisodeRunner& runner,
                                  std::span<const uint64_t> seeds);

// Uniform excitation of this amplitude spans half of each action's range.
Vector LargestAmplitude(const Description& plant);

}  // namespace nlq
