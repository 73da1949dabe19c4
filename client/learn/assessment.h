#pragma once

#include <cstdint>
#include <optional>

#include "client/episode_runner.h"
#include "client/learn/method.h"
#include "client/learn/settling.h"

namespace nlq {

// What episodes of one policy showed.
struct Trial {
  RolloutResult episodes;  // Their costs and endings.
  Recording recording;     // The first of them in full.
};

// The start and the result of a run, on the same seeds.
struct Assessment {
  Trial start;  // Empty if the result is the start.
  Trial result;
  Settling settling;  // Of the result.
};

// Tries the best policy of a method that has stopped, for about a tenth more
// plant steps. Puts the start back as the best if that proves better, and makes
// the stop a failure if most episodes don't settle. Null if the budget leaves
// no episodes to judge by.
absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 uint64_t seed,
                                                 Progress& progress);

}  // namespace nlq
