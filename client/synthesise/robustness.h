// The cheapest policy on a model may not hold, or only just. These mend that.
#pragma once

#include "client/synthesise/policy_optimisation.h"

namespace nlq {

// Over a short horizon, the cheapest policy may let a slow instability go. If
// it does, the search is made again from `haven`, with the last state charged
// ever more until the loop stays bounded. Returns the share that it took.
double KeepBounded(const Design& design, const Policy& haven, Policy& policy);

// A cost can be all but flat between gains that survive a rare start or gust
// and gains that don't, such as those that cancel a stiffening spring. If
// `policy` loses harsher episodes than the model's own, this moves it towards
// `haven` or the best policy for those episodes, as far as is nearly free or
// saves ordinary episodes. The two must have the same form.
Policy AddMargin(const Design& design, const Policy& policy,
                 const Policy& haven);

}  // namespace nlq
