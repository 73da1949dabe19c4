#pragma once

#include <absl/functional/function_ref.h>

#include "client/synthesise/design.h"

namespace nlq {

// The theta, of this size and from 0, whose policy does best on the simulator.
// A step of 1 in theta should be a large one.
Vector PatternSearch(const Design& design, const ModelSimulator& simulator,
                     Index size,
                     absl::FunctionRef<Policy(const Vector&)> policy_at);

// Improves the gains of `policy` by a pattern search on simulated episodes. The
// adjoint is blind to jumps, such as a lost episode or an angle that wraps, and
// this isn't. It leaves a policy with many gains as it is.
Policy DirectSearch(const Design& design, const Policy& policy);

}  // namespace nlq
