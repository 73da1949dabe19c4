// How the guided method shares its steps between data, the plant's gradient and
// the closing assessment.
#pragma once

#include <cstdint>

#include "client/episode_runner.h"
#include "client/learn/guided_state.h"
#include "client/learn/options.h"

namespace nlq {

// A view of a run as it stands, which the next fit outdates.
struct GuidedPlan {
  const LearnOptions& options;
  const Model& model;
  const GuidedState& state;
  const EpisodeRunner& runner;
  int horizon;

  // The count of steps that learning means to stop at.
  int64_t Planned() const;
  // The steps that the user's limits still leave for learning.
  int64_t Spendable() const;
  // For the next round of data: more each time, or 0 if there are enough.
  int64_t RoundSteps() const;

 private:
  int64_t AssessmentSteps() const;
};

}  // namespace nlq
