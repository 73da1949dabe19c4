#pragma once

#include <vector>

#include "client/identify/innovations.h"

namespace nlq {

// The prediction-error method (Ljung, 1999): at most `iterations` steps of
// Levenberg-Marquardt towards the likeliest predictor of this order.  Returns
// the deviance, which is infinite if the predictor is unusable.
double MinimisePredictionError(const std::vector<Record>& records,
                               const ErrorFloor& floor, int iterations,
                               Predictor& predictor);

}  // namespace nlq
