#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/episode_runner.h"
#include "client/learn/excitation.h"
#include "client/synthesise/riccati.h"
#include "common/status.h"

namespace nlq {

// The LQR solution of the probe's fit. Noise can hide an action's effect, so
// while there is none the probe is given more data, up to a limit. An error
// says why the plant can't be stabilised, and what to try.
absl::StatusOr<LqrSolution> FirstGain(EpisodeRunner& runner,
                                      std::span<const std::string> basis,
                                      uint64_t seed, Probe& probe);

// `failure`, followed by its likely cause if the data show one, and otherwise
// by what to try.
absl::Status WithLikelyCause(const absl::Status& failure,
                             const Description& plant,
                             std::span<const std::string> basis,
                             const Dataset& data);

}  // namespace nlq
