// What a log can tell, judged before any model is fitted.
#pragma once

#include "client/identify/dataset.h"
#include "common/status.h"

namespace nlq {

// Fails, with the action and the cause, if there is too little excitation.
absl::Status ExpectExcitation(const Description& plant, const Dataset& data);

// Whether the actions answer the outputs.
bool IsClosedLoop(const Description& plant, const Dataset& data);

}  // namespace nlq
