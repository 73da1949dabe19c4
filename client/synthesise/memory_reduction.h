// Controllers with less memory than an observer has.
#pragma once

#include <optional>
#include <vector>

#include "client/synthesise/design.h"

namespace nlq {

// By balanced truncation, to at most `most` states and as few as cost next to
// nothing. The basis must be the memory's names alone.
Policy ReduceMemory(const Design& design, const Policy& policy, Index most);

// Static policies that may serve in its place: the one that best imitates its
// actions, and that one at ever lower gain, down to none.
std::vector<Policy> StaticImitations(const Design& design,
                                     const Policy& policy);

}  // namespace nlq
