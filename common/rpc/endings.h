#pragma once

#include "common/episodes.h"

namespace nlq {

// A server may send a wild value without calling it divergence, or stop short
// of the horizon that it reports. No learner may take that for a whole episode,
// or fit its steps from there on.
void CorrectEndings(const Description& plant, int horizon,
                    RolloutResult& result);

}  // namespace nlq
