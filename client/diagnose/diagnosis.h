// Estimates what the paper assumes, from states and costs alone: see
// docs/diagnose.md.
#pragma once

#include <vector>

#include "client/diagnose/finding.h"
#include "client/diagnose/survey.h"

namespace nlq {

absl::StatusOr<std::vector<Finding>> Diagnose(EpisodeRunner& runner,
                                              const Policy& policy,
                                              const SurveyOptions& options);

}  // namespace nlq
