// Judging policies by their episodes, some of which may have gone wrong.
#pragma once

#include <optional>

#include "client/episode_runner.h"
#include "client/math/statistics.h"
#include "common/episodes.h"
#include "common/policy.h"

namespace nlq {

// What an episode is charged. One that ended early, or cost more than the
// ceiling, is lost: it costs more than any other, but never without bound.
struct Tariff {
  double ceiling = 0;
  int horizon = 0;
  // Whether the plant ends episodes that reach the setpoint.
  bool has_goal = false;

  // With a ceiling far above the costs of `reference`.
  static Tariff From(const RolloutResult& reference, int horizon);

  bool Lost(const RolloutResult& result, int episode) const;
  int CountLost(const RolloutResult& result) const;
  double Charge(const RolloutResult& result, int episode) const;
  // The mean cost, with the charge for each episode that ended early. Null if
  // they all did.
  std::optional<Estimate> MeanCost(const RolloutResult& result) const;
};

struct Comparison {
  // The candidate's charge less the reference's.
  Estimate change;
  int newly_lost = 0;  // Episodes that only the candidate lost.
  int rescued = 0;     // And that only the reference lost.

  // By how many standard errors the candidate is worse; negative if better.
  // Infinite if it loses episodes and rescues none.
  double Evidence() const;
};

// Pairs the episodes in order, as far as both go.
Comparison Compare(const RolloutResult& candidate,
                   const RolloutResult& reference, int horizon);

// Over the episodes that ran their full time. It flatters a policy that loses
// its hardest ones, so it is never shown without CountEndedEarly.
std::optional<Estimate> WholeCost(const RolloutResult& result);

int CountEndedEarly(const RolloutResult& result);

// Marks the arrivals among episodes that are recorded.
absl::StatusOr<RolloutResult> RunPolicy(EpisodeRunner& runner,
                                        const Policy& policy,
                                        std::span<const uint64_t> seeds,
                                        int horizon, bool record = false);

// Records a few episodes at a time to mark their arrivals, and keeps only costs
// and endings.
absl::StatusOr<RolloutResult> RunToGoal(EpisodeRunner& runner,
                                        RolloutRequest request);

// Only costs and endings, with the arrivals marked if the plant `has_goal`.
absl::StatusOr<RolloutResult> RunForCosts(EpisodeRunner& runner,
                                          const Policy& policy,
                                          std::span<const uint64_t> seeds,
                                          int horizon, bool has_goal);

// As many of `wanted` episodes as are few enough to record in memory and in a
// checkpoint.
int RecordableEpisodes(const Description& plant, int horizon, int wanted = 32);

// `result` without its states, actions and step costs.
RolloutResult CostsOnly(const RolloutResult& result);

}  // namespace nlq
