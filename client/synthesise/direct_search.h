#pragma once

#include "client/synthesise/design.h"

namespace nlq {

// Improves the gains of `policy` by a pattern search on simulated episodes. The
// adjoint is blind to jumps, such as a lost episode or an angle that wraps, and
// this isn't. It leaves a policy with many gains as it is.
Policy DirectSearch(const Design& design, Policy policy);

}  // namespace nlq
