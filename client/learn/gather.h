// Experiments in closed loop, from which a model improves.
#pragma once

#include <cstdint>

#include "client/learn/excitation.h"
#include "client/synthesise/policy_optimisation.h"

namespace nlq {

// Spends about `steps` on excited episodes, and on starts where they come
// cheap, and adds them to the data. Returns the share of the episodes that were
// lost or ran away. kOutOfRange if there is no room for any.
absl::StatusOr<double> GatherData(EpisodeRunner& runner, const Model& model,
                                  Excitation excitation, int64_t steps,
                                  uint64_t seed, Dataset& data);

// Sizes the excitation for the next round, near the policy of `optimum`.
void ResizeExcitation(const Design& design, const Optimum& optimum,
                      Excitation& excitation);

}  // namespace nlq
