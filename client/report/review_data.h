// A Review as the report's scripts take it, in about so many `numbers`.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/run/review.h"

namespace nlq {

// For loop.js: what `nlq analyze` prints, with the curves to draw.
nlohmann::json LoopData(const Review& review, int numbers);

// For model.js. `recording` may hold no episodes.
nlohmann::json ModelData(const Model& model, const Recording& recording,
                         int numbers);

}  // namespace nlq
