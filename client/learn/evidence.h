#pragma once

#include <cstdint>
#include <optional>

#include "client/analyse/stability.h"
#include "client/learn/method.h"

namespace nlq {

// What a model says of whether the recorded policy holds, if the recorded
// episodes bear the model out and it can be trusted with the rare starts.
std::optional<Stability> StabilityByModel(const Model& model,
                                          const Recording& recording,
                                          uint64_t seed);

// Whether a rig's loop may have a mode that is too slow for its episodes to
// place. That is so of any policy whose synthesis was `at_risk`.
bool MayDriftOff(const Model& model, const Recording& recording, bool at_risk,
                 uint64_t seed);

// The verdict that follows. `stability` is not `shown` if the steps ran out
// first.
Verdict ReachVerdict(const Stability& stability, bool shown,
                     std::optional<double> gap_bound, double tolerance);

// "0.03%" or "34%".
std::string Percent(double share);

}  // namespace nlq
