#pragma once

#include <cstdint>
#include <optional>

#include "client/analyse/settling.h"
#include "client/episode_runner.h"
#include "client/learn/forecast.h"
#include "client/learn/method.h"

namespace nlq {

// What episodes of one policy showed.
struct Trial {
  RolloutResult episodes;  // Their costs and endings.
  Recording recording;     // The first of them in full.
  Forecast forecast;       // Empty unless the method has a model.

  // The mean cost by way of the forecast, if that helps and none ended early.
  std::optional<Estimate> SharpCost() const;
  // That, or else the plain mean of the episodes that ran their full time.
  std::optional<Estimate> Cost() const;
};

// The start and the result of a run, on the same seeds.
struct Assessment {
  Trial start;  // Empty if the result is the start.
  Trial result;
  Settling settling;  // Of the result.

  // The start's cost less the result's, if no episode of either ended early.
  Estimate Saving() const;
};

// Tries the best policy of a method that has stopped, for about a tenth more
// plant steps. Puts the start back as the best if that proves better and it
// `may_fall_back`, and makes the stop a failure if most episodes don't settle.
// Null if the budget leaves no episodes to judge by.
absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 uint64_t seed,
                                                 Progress& progress,
                                                 bool may_fall_back = true);

}  // namespace nlq
