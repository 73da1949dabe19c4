#pragma once

#include <vector>

#include "client/identify/innovations.h"

namespace nlq {

// The prediction-error method (Ljung, 1999): at most `iterations` steps of
// Levenberg-Marquardt, or their like by L-BFGS if the predictor is large,
// towards the likeliest one of this order. Returns the deviance, which is
// infinite if the predictor is unusable. With `filter_only`, its free run stays
// as it is.
double MinimisePredictionError(const std::vector<Record>& records,
                               const ErrorFloor& floor, int iterations,
                               Predictor& predictor, bool filter_only = false);

}  // namespace nlq
