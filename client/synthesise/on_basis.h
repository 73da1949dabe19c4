#pragma once

#include <string>
#include <vector>

#include "common/policy.h"

namespace nlq {

// The same controller of `n` states, written on another basis. A new term gets
// no gain, and one that `basis` lacks is dropped. Spaces in a term don't count.
// The memory is kept.
Policy OnBasis(const Policy& policy, const std::vector<std::string>& basis,
               int n);

}  // namespace nlq
