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

inline constexpr char kMayDriftOff[] =
    "it held for the horizon, but the data can't rule out that its cost goes "
    "on rising after that; try a longer --horizon";

// Whether a rig's loop may have a mode that is too slow for its episodes to
// place.
bool MayDriftOff(const Model& model, const Recording& recording, uint64_t seed);

// The verdict that follows. `stability` is not `shown` if the steps ran out
// first.
Verdict ReachVerdict(const Stability& stability, bool shown,
                     std::optional<double> gap_bound, double tolerance);

// "0.03%" or "34%".
std::string Percent(double share);

}  // namespace nlq
