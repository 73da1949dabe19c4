// What the check may ask of a plant that could be a real rig.
#pragma once

#include <cstdint>
#include <vector>

#include "common/description.h"

namespace nlq {

// How far action j may stray from its trim.
double SmallAmplitude(const Description& plant, int j);

// steps x p actions about the trim and within the limits.
std::vector<double> SmallActions(const Description& plant, uint64_t seed,
                                 int steps);

}  // namespace nlq
