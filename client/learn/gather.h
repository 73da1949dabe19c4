#pragma once

#include "client/learn/guided_state.h"

namespace nlq {

// Spends about half as many steps again as the run has so far, on starts and on
// excited episodes, and adds them to the data. kOutOfRange if the budget has no
// room for any.
absl::Status GatherData(const Iteration& run);

}  // namespace nlq
