#pragma once

#include <absl/functional/function_ref.h>

namespace nlq {

// How many cores this process may use.
int CoreCount();

// Calls body(i) for each i in [0, count), on all cores, in no fixed order.
void ParallelFor(int count, absl::FunctionRef<void(int)> body);

}  // namespace nlq
