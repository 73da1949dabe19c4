#pragma once

#include <optional>

#include "client/explore/state.h"
#include "client/learn/assessment.h"

namespace nlq {

// As Assess does, but with the endings and the model of `state`.
absl::StatusOr<std::optional<Assessment>> AssessExplored(
    EpisodeRunner& runner, const LearnOptions& options,
    const ExploreState& state, Progress& progress);

// The steps that a run keeps back for that.
int64_t StepsToAssess(const LearnOptions& options, const Description& plant,
                      int horizon);

}  // namespace nlq
