#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/analyse/final_error.h"
#include "client/analyse/stability.h"
#include "client/episode_runner.h"
#include "client/learn/forecast.h"
#include "client/learn/method.h"
#include "client/learn/options.h"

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

// What a sample of episodes says of the worst that a policy does.
struct Extremes {
  int episodes = 0;
  bool on_model = false;
  double worst_tenth = 0;  // The mean cost of the dearest tenth.
  std::vector<FinalError> final_errors;
};

// The start and the result of a run, on the same seeds.
struct Assessment {
  Trial start;  // Empty if the result is the start, or it wasn't run.
  Trial result;
  Stability stability;  // Of the result.
  bool stability_on_model = false;
  Extremes extremes;

  // The start's cost less the result's, if no episode of either ended early.
  Estimate Saving() const;
};

// For DeriveSeed.
inline constexpr uint64_t kAssessmentStream = 0x61737365;

// The episodes that it takes to reject a policy in favour of the start. A
// better one may be slightly worse on all but the rare, hard starts.
inline constexpr int kEpisodesToCompare = 128;

// How many episodes Assess runs if the plant bears the model out.
int AssessedEpisodes(const Model& model);
// The steps of one more, which a simulator runs unless the model is exact.
int StepsToLookFar(const Model& model, int horizon);

// And the worth, in episodes, of what it needs if there is no model.
int EpisodesToShow(int horizon);

// Tries the best policy of a method that has stopped, and sets the verdict. It
// puts the start back as the best if that proves better, unless K^lin or a PID
// controller was asked for. `model` may be null. Null if the budget leaves no
// episodes to judge by. `at_risk` is as in Synthesis.
absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 const LearnOptions& options,
                                                 const Model* model,
                                                 Progress& progress,
                                                 bool at_risk = false);

}  // namespace nlq
