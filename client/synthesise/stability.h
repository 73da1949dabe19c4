// Whether a policy is safe on a model, which its cost alone doesn't tell.
#pragma once

#include "client/identify/model.h"
#include "client/synthesise/landscape.h"
#include "common/policy.h"

namespace nlq {

// Whether the loop comes to rest near the setpoint, shrinking by at least the
// share `decay` a step there. One that a dead zone or dry friction leaves
// hunting about the setpoint counts too.
bool Settles(const Model& model, const Policy& policy,
             const Objective& objective, double decay = 0);

// A cost can be all but flat between gains that survive a rare start or gust
// and gains that don't, such as those that cancel a stiffening spring. If
// `policy` loses harsher episodes than the model's own, this moves it towards
// `lqr` or the best policy for those episodes, as far as a rise in cost of the
// share `budget` allows.
Policy Fortify(const Model& model, const Policy& policy, const Policy& lqr,
               const Objective& objective, double budget);

}  // namespace nlq
