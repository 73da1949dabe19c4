#include "client/learn/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/analyse/arrival.h"

namespace nlq {

Tariff Tariff::From(const RolloutResult& reference, int horizon) {
  const bool any_whole = CountEndedEarly(reference) < reference.episodes();
  double largest = 0;
  for (int e = 0; e < reference.episodes(); ++e) {
    const double cost = reference.costs[e];
    if (any_whole ? RanFullTime(reference.endings[e]) : std::isfinite(cost)) {
      largest = std::max(largest, std::abs(cost));
    }
  }
  return {.ceiling = largest > 0 ? 10 * largest : 1, .horizon = horizon};
}

bool Tariff::Lost(const RolloutResult& result, int episode) const {
  return !RanFullTime(result.endings[episode]) ||
         !(result.costs[episode] <= ceiling);
}

int Tariff::CountLost(const RolloutResult& result) const {
  int lost = 0;
  for (int e = 0; e < result.episodes(); ++e) lost += Lost(result, e) ? 1 : 0;
  return lost;
}

double Tariff::Charge(const RolloutResult& result, int episode) const {
  if (!Lost(result, episode)) return result.costs[episode];
  if (RanFullTime(result.endings[episode])) return ceiling;
  // Lasting longer is still better, which shows the way out of a bad start.
  return ceiling * (2 - result.steps[episode] / (horizon + 1.0));
}

std::optional<Estimate> Tariff::MeanCost(const RolloutResult& result) const {
  if (CountEndedEarly(result) == result.episodes()) return std::nullopt;
  RunningMean cost;
  for (int e = 0; e < result.episodes(); ++e) {
    cost.Add(RanFullTime(result.endings[e]) ? result.costs[e]
                                            : Charge(result, e));
  }
  return cost.estimate();
}

double Comparison::Evidence() const {
  if (newly_lost > 0 && rescued == 0) {
    return std::numeric_limits<double>::infinity();
  }
  return change.mean == 0 ? 0 : change.mean / change.standard_error;
}

Comparison Compare(const RolloutResult& candidate,
                   const RolloutResult& reference, int horizon) {
  const Tariff tariff = Tariff::From(reference, horizon);
  Comparison comparison;
  RunningMean change;
  for (int e = 0; e < std::min(candidate.episodes(), reference.episodes());
       ++e) {
    change.Add(tariff.Charge(candidate, e) - tariff.Charge(reference, e));
    const bool lost = tariff.Lost(candidate, e);
    if (lost != tariff.Lost(reference, e)) {
      ++(lost ? comparison.newly_lost : comparison.rescued);
    }
  }
  comparison.change = change.estimate();
  return comparison;
}

std::optional<Estimate> WholeCost(const RolloutResult& result) {
  RunningMean cost;
  for (int e = 0; e < result.episodes(); ++e) {
    if (RanFullTime(result.endings[e])) cost.Add(result.costs[e]);
  }
  return cost.count() > 0 ? std::optional(cost.estimate()) : std::nullopt;
}

int CountEndedEarly(const RolloutResult& result) {
  return result.episodes() -
         static_cast<int>(std::ranges::count_if(result.endings, RanFullTime));
}

absl::StatusOr<RolloutResult> RunPolicy(EpisodeRunner& runner,
                                        const Policy& policy,
                                        std::span<const uint64_t> seeds,
                                        int horizon, bool record) {
  if (seeds.empty()) return RolloutResult();
  NLQ_ASSIGN_OR_RETURN(
      RolloutResult result,
      runner.Run(RolloutRequest::Of(policy, {seeds, horizon}, record)));
  if (record) MarkArrivals(runner.description(), horizon, result);
  return result;
}

absl::StatusOr<RolloutResult> RunToGoal(EpisodeRunner& runner,
                                        RolloutRequest request) {
  const Description& plant = runner.description();
  const int horizon = request.start.horizon;
  const int most = RecordableEpisodes(plant, horizon);
  request.record = true;
  RolloutResult all;
  while (const int left = request.start.episodes() - all.episodes()) {
    // A remainder joins the last batch, since a lone episode shows no scale.
    const int count = left < 2 * most ? left : most;
    NLQ_ASSIGN_OR_RETURN(
        RolloutResult recorded,
        runner.Run(request.Slice(plant, all.episodes(), count)));
    MarkArrivals(plant, horizon, recorded);
    all.Append(CostsOnly(recorded));
  }
  return all;
}

absl::StatusOr<RolloutResult> RunForCosts(EpisodeRunner& runner,
                                          const Policy& policy,
                                          std::span<const uint64_t> seeds,
                                          int horizon, bool has_goal) {
  if (!has_goal) return RunPolicy(runner, policy, seeds, horizon);
  return RunToGoal(runner, RolloutRequest::Of(policy, {seeds, horizon}));
}

int RecordableEpisodes(const Description& plant, int horizon, int wanted) {
  constexpr int64_t kNumbers = 1 << 21;
  const int64_t each = (horizon + int64_t{1}) * (plant.n() + plant.p());
  return static_cast<int>(std::clamp<int64_t>(kNumbers / each, 2, wanted));
}

RolloutResult CostsOnly(const RolloutResult& result) {
  return {.costs = result.costs,
          .endings = result.endings,
          .steps = result.steps,
          .failure = result.failure};
}

}  // namespace nlq
