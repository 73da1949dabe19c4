// What a log can tell, judged before any model is fitted.
#pragma once

#include "client/identify/dataset.h"
#include "common/status.h"

namespace nlq {

// Fails, with the action and the cause, if there is too little excitation.
absl::Status ExpectExcitation(const Description& plant, const Dataset& data);

// Moves the operating point the least way to where a linear model would rest.
// A fit would otherwise spend a state on the difference.
void MoveToRest(const Dataset& data, Description& plant);

// Whether the actions answer the outputs.
bool IsClosedLoop(const Description& plant, const Dataset& data);

}  // namespace nlq
