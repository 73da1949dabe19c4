#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/learn/assessment.h"

namespace nlq {

// Sets the forecast of each trial from the model of a guided run. It is rebuilt
// from what the method saved, so that a resumed run gives the same figures.
absl::Status AddGuidedForecasts(const Description& plant,
                                const nlohmann::json& saved,
                                Assessment& assessment);

}  // namespace nlq
