#include "client/learn/evidence.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/simulator.h"
#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "client/learn/comparison.h"
#include "client/learn/thresholds.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

// Whether the plant's episodes are such as the model would have run.
bool BearsOut(const Model& model, const Recording& recording,
              const Performance& expected) {
  const RolloutResult& episodes = recording.episodes;
  const double count = episodes.episodes();
  const double lost = count * expected.LostShare();
  if (std::abs(CountEndedEarly(episodes) - lost) > 3 * std::sqrt(lost) + 0.5)
    return false;
  Dataset fresh;
  AddSteps({episodes, recording.horizon}, fresh, model.cost.usual);
  if (fresh.rows() == 0) return false;
  const Vector allowed =
      kLearn.error_factor * model.noise_size +
      kIdentify.noticeable *
          (ColumnRms(Changes(fresh)) +
           kIdentify.noticeable * model.linear.scale.head(model.plant.n()));
  if (!(ColumnRms(model.Explain(fresh).noise).array() <= allowed.array()).all())
    return false;
  const std::optional<Estimate> cost = WholeCost(episodes);
  if (!cost || model.at_rest) return true;
  const double mean = expected.MeanCost();
  const double spread = std::sqrt(
      expected.lost.select(0, expected.costs.array() - mean).square().mean());
  const double doubt =
      kIdentify.significant *
      std::max(spread / std::sqrt(count), cost->standard_error);
  const double found = cost->mean - model.cost.constant * recording.horizon;
  return std::abs(found - mean) <
         (1 - 1 / kLearn.error_factor) * std::max(found, mean) + doubt;
}

}  // namespace

std::optional<Stability> StabilityByModel(const Model& model,
                                          const Recording& recording,
                                          uint64_t seed) {
  const Policy& policy = recording.policy;
  const ModelSimulator simulator(model, recording.horizon);
  const auto count = static_cast<Index>(std::clamp(
      4 * kSynthesise.pass_work / simulator.Work(policy), 512.0, 8192.0));
  const auto perform = [&](double scale) {
    return simulator.Perform(policy,
                             Scenarios::Of(model, count / 4, seed, scale));
  };
  if (!BearsOut(model, recording, perform(1))) return std::nullopt;
  const Stability stability =
      StabilityOnModel(model, policy, recording.horizon, count, seed);
  // A rig has no episodes to spare for a second opinion.
  if (!model.plant.replayable) return stability;
  // Near a cliff, a small error in the model or in its starts decides what is
  // lost, so only the plant can tell. A model of many episodes needs less room.
  const bool sure =
      (model.accurate && model.initial_outputs.distinct() == 0) ||
      static_cast<double>(model.rows) * kAnalyse.most_lost >= recording.horizon;
  const double margin = (kSynthesise.harsher - 1) / (sure ? 4 : 1);
  const bool clear = stability.Judge() == Stability::kHolds &&
                     perform(1 + margin).LostShare() <= kAnalyse.most_lost;
  return clear ? std::optional(stability) : std::nullopt;
}

bool MayDriftOff(const Model& model, const Recording& recording, bool at_risk,
                 uint64_t seed) {
  return !model.plant.replayable && model.equations.hidden &&
         (at_risk || StabilityOnModel(model, recording.policy,
                                      recording.horizon, 512, seed,
                                      /*lenient=*/false)
                         .Unsettled());
}

Verdict ReachVerdict(const Stability& stability, bool shown,
                     std::optional<double> gap_bound, double tolerance) {
  if (stability.lost > kAnalyse.most_lost * stability.episodes &&
      (shown || stability.Judge() == Stability::kFails)) {
    return {Verdict::kFails,
            absl::StrCat(Percent(stability.LostShare()),
                         " of episodes are lost: they diverge or end early")};
  }
  if (!stability.bounded) {
    return {Verdict::kFails, "the loop doesn't stay bounded past the horizon"};
  }
  if (!shown) {
    return {Verdict::kUntried,
            absl::StrCat("it ran for ", stability.episodes,
                         " episodes, which is too few to show that it holds")};
  }
  if (!gap_bound) {
    return {Verdict::kWorks,
            "it holds, but the data don't say how near the best it is"};
  }
  return {*gap_bound <= tolerance ? Verdict::kConverged : Verdict::kWorks,
          absl::StrCat("it holds, and is within ",
                       Percent(std::max(*gap_bound, tolerance)),
                       " of the best cost"),
          gap_bound};
}

std::string Percent(double share) {
  return share >= 0.1 ? absl::StrFormat("%.0f%%", 100 * share)
                      : absl::StrFormat("%.2g%%", 100 * share);
}

}  // namespace nlq
