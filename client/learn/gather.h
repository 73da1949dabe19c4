// Experiments in closed loop, from which a model improves.
#pragma once

#include <cstdint>

#include "client/learn/excitation.h"
#include "client/synthesise/policy_optimisation.h"

namespace nlq {

struct Gathered {
  double lost = 0;  // The share of the steps, to endings and runaways.
  double step_cost = INFINITY;  // The mean of the others, above the constant.
  // The largest share of the way to a limit that an output went.
  double room_used = 1;
};

// Spends about `steps` on excited episodes, and on starts where they come
// cheap, and adds them to the data. kOutOfRange if there is no room for any.
absl::StatusOr<Gathered> GatherData(EpisodeRunner& runner, const Model& model,
                                    Excitation excitation, int64_t steps,
                                    uint64_t seed, Dataset& data);

// Sizes the excitation for the next round, near the policy of `optimum`. It
// doesn't grow unless that policy `stays_up`.
void ResizeExcitation(const Design& design, const Optimum& optimum,
                      bool stays_up, const Gathered& last,
                      Excitation& excitation);

}  // namespace nlq
