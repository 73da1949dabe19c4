// Where no model predicts well, the plant's own two-point gradient takes over,
// on the gains of the best policy so far. This is the paper's method, with the
// normalisation and the large steps of augmented random search.
#pragma once

#include <cstdint>

#include "client/explore/state.h"

namespace nlq {

// The episodes of one step.
int EpisodesPerDescent();

// Moves `state.iterate`, tries it, and makes it the best if it proves so.
absl::StatusOr<TrackRecord> Descend(EpisodeRunner& runner, int horizon,
                                    uint64_t seed, ExploreState& state);

}  // namespace nlq
