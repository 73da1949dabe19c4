// Episodes on a plant whose endings may be losses or arrivals.
#pragma once

#include <cstdint>
#include <vector>

#include "client/episode_runner.h"
#include "client/learn/excitation.h"
#include "client/math/statistics.h"
#include "client/neural/endings.h"
#include "client/neural/episodes.h"

namespace nlq {

// How a policy did on the plant, in episodes of one length.
struct TrackRecord {
  // Also gives each arrival the ending kHorizon, since its cost is whole.
  static TrackRecord Of(const Description& plant, const Endings& endings,
                        Experiment& experiment);

  int episodes() const { return static_cast<int>(costs.size()); }
  // `spread` is what a model expects between starts. It stands in for what few
  // episodes can't show.
  Estimate Cost(double spread = 0) const;
  void Append(const TrackRecord& more);

  int length = 0;
  std::vector<double> costs;  // With the forfeit of each that was lost.
  int lost = 0;
};

// Whether the plant did as a model expected, in episodes of the same length.
// `idle_cost` is the model's for doing nothing.
bool BearsOut(const TrackRecord& record, const Outlook& outlook,
              double idle_cost);

// Starts episodes for as long as one more fits into `steps`, and at least one.
// They are cut short if that is all that the budget allows.
absl::StatusOr<Experiment> RunForSteps(EpisodeRunner& runner,
                                       Excitation excitation, int64_t steps,
                                       uint64_t seed);

// Whether an action beyond its limit costs more than one at it. It takes two
// one-step episodes, and is assumed of a plant that doesn't replay.
absl::StatusOr<bool> ChargesExcess(EpisodeRunner& runner, uint64_t seed);

// It holds the actions at their trim.
Policy IdlePolicy(const Description& plant);

}  // namespace nlq
