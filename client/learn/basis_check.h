// A basis term that isn't finite makes the action NaN even at a gain of 0,
// which would otherwise be blamed on the plant or on the gains.
#pragma once

#include <cstdint>

#include "client/learn/method.h"

namespace nlq {

// Names a term that isn't finite at the start of a recorded episode.
absl::Status ExpectFiniteBasis(const Description& plant,
                               const Recording& recording);

// The same for a few starts, which are drawn without taking any action.
absl::Status TryBasisAtStarts(EpisodeRunner& runner, const Policy& policy,
                              uint64_t seed);

}  // namespace nlq
