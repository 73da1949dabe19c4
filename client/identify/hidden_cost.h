#pragma once

#include "client/identify/cost_model.h"
#include "client/identify/predictor.h"

namespace nlq {

// The expected cost of a step, as a quadratic in the outputs, the predictor's
// states, its actuator's and the actions. `hidden` holds the predictor's states
// at each row. The cost may also see slow or fast responses that the outputs
// don't show, and the predictor gains states for those.
CostModel FitHiddenCost(const Description& plant, const Dataset& data,
                        const Matrix& hidden, Predictor& predictor);

}  // namespace nlq
