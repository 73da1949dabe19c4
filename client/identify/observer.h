#pragma once

#include "client/identify/predictor.h"
#include "common/policy.h"

namespace nlq {

// Names that none of the plant's can collide with.
std::vector<std::string> MemoryNames(const Description& plant, Index count);

// The equations of a predictor's states and then its actuator's, in the form of
// a controller's memory, with no start. So the model and the controller share
// them. Nonlinear terms are held within their trusted range.
Memory ObserverOf(const Description& plant, const Predictor& predictor);

}  // namespace nlq
