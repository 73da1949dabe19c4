#pragma once

#include <climits>
#include <nlohmann/json_fwd.hpp>

#include "client/analyse/step_response.h"
#include "client/run/review.h"

namespace nlq {

// What `nlq analyze --json` prints: see docs/analysis.md. Times are in the unit
// of the plant's dt.
nlohmann::ordered_json AnalysisToJson(const Review& review,
                                      const std::vector<StepResponse>& steps);

// The loop's step responses, at `most` of each kind, or none if it is unstable.
std::vector<StepResponse> StepsOf(const Review& review, int most = INT_MAX);

}  // namespace nlq
