// The second stage: policy gradient on the plant's own costs. The frozen model
// is tilted until its slope is the plant's, so its errors can't decide where
// the run ends.
#pragma once

#include "client/learn/guided_state.h"

namespace nlq {

// Sets up `state.correction` to go on from `policy`.
void BeginCorrecting(const Iteration& run, const Policy& policy);

// Measures the model's error, and steps if that shows a gain. Otherwise it
// plans a larger measurement, or stops the run.
absl::Status ContinueCorrecting(const Iteration& run);

}  // namespace nlq
