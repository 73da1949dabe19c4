#include "client/learn/assessment.h"

#include <algorithm>

#include "client/analyse/arrival.h"
#include "client/learn/comparison.h"
#include "common/limits.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr uint64_t kAssessmentStream = 0x61737365;
constexpr int kFewestEpisodes = 8;
constexpr int kMostEpisodes = 4096;
// A better policy may be slightly worse on all but the rare, hard starts. So it
// takes this many episodes to reject one, if the budget has them.
constexpr int kEpisodesToReject = 128;
// If some episodes don't settle, a few others may have by luck.
constexpr int kEpisodesToTrust = 32;
// Doubt about settling is put to a few episodes of 4, 16 and 64 horizons.
constexpr int kLongEpisodes = 4;
constexpr int kLongestStretch = 64;

struct Verdict {
  Settling settling;
  bool settles = true;  // False only if the episodes show that most don't.
};

// a - b, as far as both go.
std::vector<double> Less(std::vector<double> a, const std::vector<double>& b) {
  a.resize(std::min(a.size(), b.size()));
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

class Assessor {
 public:
  Assessor(EpisodeRunner& runner, uint64_t seed, Progress& progress)
      : runner_(runner),
        progress_(progress),
        horizon_(progress.horizon),
        changed_(progress.best != progress.start),
        result_{.recording = {*progress.best, horizon_}},
        start_{.recording = {*progress.start, horizon_}},
        seeds_(EpisodeSeeds(DeriveSeed(seed, kAssessmentStream), 0,
                            kMostEpisodes)) {}

  absl::StatusOr<std::optional<Assessment>> Run(bool may_fall_back) {
    const int64_t in_proportion =
        runner_.steps() / 10 / (horizon_ + 1) / (changed_ ? 2 : 1);
    NLQ_RETURN_IF_ERROR(ExtendBoth(static_cast<int>(
        std::clamp<int64_t>(in_proportion, kFewestEpisodes, kMostEpisodes))));
    if (result_.episodes.episodes() == 0) return std::nullopt;
    NLQ_ASSIGN_OR_RETURN(Verdict verdict, Settles(result_));
    if (verdict.settles && verdict.settling.share() < 1 &&
        result_.episodes.episodes() < kEpisodesToTrust) {
      NLQ_RETURN_IF_ERROR(ExtendBoth(kEpisodesToTrust));
      NLQ_ASSIGN_OR_RETURN(verdict, Settles(result_));
    }
    if (changed_ && may_fall_back) {
      NLQ_RETURN_IF_ERROR(KeepTheBetter(verdict));
    }
    if (!changed_) start_ = {};
    progress_.cost =
        Tariff::From(result_.episodes, horizon_).MeanCost(result_.episodes);
    if (const int arrivals = CountArrivals(result_.episodes, horizon_);
        arrivals > 0) {
      progress_.notes.push_back(absl::StrCat(
          "the plant ended ", arrivals, " of ", result_.episodes.episodes(),
          " episodes near the setpoint, which was taken for reaching its "
          "goal"));
    }
    if (!verdict.settles && progress_.stop->success) {
      progress_.stop = Stop{
          .success = false,
          .reason = absl::StrCat(
              progress_.stop->reason,
              ", but most episodes don't settle under the policy; try a longer "
              "--horizon, another --method or --basis, or --start with a "
              "policy that holds the plant")};
    }
    return Assessment{std::move(start_), std::move(result_), verdict.settling};
  }

 private:
  // Runs the episodes that `trial` lacks of the first `count`.
  absl::Status Extend(Trial& trial, int count) {
    Recording& recording = trial.recording;
    const auto lacking = [&](int until) {
      const int have = trial.episodes.episodes();
      return std::span(seeds_).subspan(have, std::max(0, until - have));
    };
    const auto seeds = lacking(
        std::min(count, RecordableEpisodes(runner_.description(), horizon_)));
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult recorded,
        RunPolicy(runner_, recording.policy, seeds, horizon_, true));
    recording.seeds.insert(recording.seeds.end(), seeds.begin(), seeds.end());
    recording.episodes.Append(recorded);
    trial.episodes.Append(CostsOnly(recorded));
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult rest,
        RunForCosts(runner_, recording.policy, lacking(count), horizon_,
                    CountArrivals(recording.episodes, horizon_) > 0));
    trial.episodes.Append(rest);
    return absl::OkStatus();
  }

  // As far towards `count` episodes of each policy as the budget goes.
  absl::Status ExtendBoth(int count) {
    const auto lacks = [&](const Trial& trial) {
      return std::max(0, count - trial.episodes.episodes());
    };
    while (lacks(result_) + (changed_ ? lacks(start_) : 0) >
           runner_.Affordable(horizon_)) {
      --count;
    }
    if (count < 2) return absl::OkStatus();
    NLQ_RETURN_IF_ERROR(Extend(result_, count));
    return changed_ ? Extend(start_, count) : absl::OkStatus();
  }

  absl::StatusOr<Verdict> Settles(const Trial& trial) {
    const Description& plant = runner_.description();
    RolloutResult episodes = trial.recording.episodes;
    Settling settling = MeasureSettling(plant, episodes, horizon_);
    for (int stretch = 4; !settling.MostSettle() && settling.doubtful &&
                          stretch <= kLongestStretch;
         stretch *= 4) {
      const int longer = stretch * horizon_;
      if (longer > kMaxHorizon || runner_.Affordable(longer) < kLongEpisodes ||
          RecordableEpisodes(plant, longer) < kLongEpisodes ||
          std::ranges::count(episodes.endings, Ending::kTruncated) > 0) {
        // What could not be looked into gets the benefit of the doubt.
        return Verdict{settling, 2 * (settling.settled + settling.undecided) >=
                                     settling.episodes};
      }
      NLQ_ASSIGN_OR_RETURN(
          episodes,
          RunPolicy(runner_, trial.recording.policy,
                    std::span(seeds_).first(kLongEpisodes), longer, true));
      settling = MeasureSettling(plant, episodes, longer);
    }
    return Verdict{settling, settling.MostSettle()};
  }

  absl::StatusOr<bool> CostsMore() {
    while (true) {
      const Comparison comparison =
          Compare(result_.episodes, start_.episodes, horizon_);
      const int pairs =
          std::min(result_.episodes.episodes(), start_.episodes.episodes());
      if (comparison.Evidence() <= 1) return false;
      if (pairs >= kEpisodesToReject) return comparison.Evidence() > 1.5;
      if (runner_.Affordable(horizon_) < 2) {
        return comparison.Evidence() > 3 &&
               (pairs >= 2 * kFewestEpisodes || comparison.newly_lost > 0);
      }
      NLQ_RETURN_IF_ERROR(ExtendBoth(2 * pairs));
    }
  }

  // A policy that settles beats one that doesn't, whatever they cost.
  absl::Status KeepTheBetter(Verdict& verdict) {
    NLQ_ASSIGN_OR_RETURN(const bool costs_more, CostsMore());
    if (verdict.settles && !costs_more) return absl::OkStatus();
    NLQ_ASSIGN_OR_RETURN(const Verdict of_start, Settles(start_));
    if (verdict.settles == of_start.settles ? !costs_more : verdict.settles) {
      return absl::OkStatus();
    }
    progress_.notes.emplace_back(
        costs_more ? "the learned policy proved worse than the start, so the "
                     "start is kept"
                   : "the learned policy doesn't settle, so the start is kept: "
                     "the horizon is too short for instability to cost much; "
                     "try a longer --horizon");
    progress_.best = progress_.start;
    result_ = start_;
    verdict = of_start;
    changed_ = false;
    return absl::OkStatus();
  }

  EpisodeRunner& runner_;
  Progress& progress_;
  int horizon_;
  bool changed_;
  Trial result_;
  Trial start_;
  std::vector<uint64_t> seeds_;
};

}  // namespace

std::optional<Estimate> Trial::SharpCost() const {
  if (CountEndedEarly(episodes) > 0) return std::nullopt;
  return forecast.Sharpen(episodes.costs);
}

std::optional<Estimate> Trial::Cost() const {
  const std::optional<Estimate> sharp = SharpCost();
  return sharp ? sharp : WholeCost(episodes);
}

Estimate Assessment::Saving() const {
  const std::vector<double> savings =
      Less(start.episodes.costs, result.episodes.costs);
  const Forecast forecast{
      Less(start.forecast.of_episodes, result.forecast.of_episodes),
      Less(start.forecast.of_draws, result.forecast.of_draws)};
  RunningMean plain;
  for (const double saving : savings) plain.Add(saving);
  return forecast.Sharpen(savings).value_or(plain.estimate());
}

absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 uint64_t seed,
                                                 Progress& progress,
                                                 bool may_fall_back) {
  return Assessor(runner, seed, progress).Run(may_fall_back);
}

}  // namespace nlq
