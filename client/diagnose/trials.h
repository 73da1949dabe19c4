// Findings that are measured on the plant itself, not read from a fit.
#pragma once

#include "client/diagnose/bounds.h"
#include "client/diagnose/finding.h"
#include "client/diagnose/survey.h"

namespace nlq {

// The cost's second derivative in the gains, along the unit directions that the
// fit expects to be flattest and steepest.
absl::StatusOr<Finding> MeasureCurvature(EpisodeRunner& runner,
                                         const Survey& survey,
                                         const PaperConstants& constants);

// The share of episodes that settle, as their starts are moved outward.
absl::StatusOr<Finding> MoveOutward(EpisodeRunner& runner,
                                    const Survey& survey);

}  // namespace nlq
