// What the check may ask of a plant that could be a real rig.
#pragma once

#include <cstdint>
#include <vector>

#include "common/description.h"
#include "common/policy.h"

namespace nlq {

// How far action j may stray from its trim.
double SmallAmplitude(const Description& plant, int j);

// steps x p actions about the trim and within the limits.
std::vector<double> SmallActions(const Description& plant, uint64_t seed,
                                 int steps);

// A memory of two entries that uses every part of the rule. Under small actions
// they stay within 1, while no state is further than `reach` from its setpoint.
Memory SmallMemory(const Description& plant, const std::vector<double>& reach);

}  // namespace nlq
