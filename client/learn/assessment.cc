#include "client/learn/assessment.h"

#include <algorithm>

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

class Assessor {
 public:
  Assessor(EpisodeRunner& runner, uint64_t seed, Progress& progress)
      : runner_(runner),
        progress_(progress),
        horizon_(progress.horizon),
        changed_(progress.best != progress.start),
        result_(Reuse(progress.best_recording, *progress.best)),
        start_(Reuse(progress.start_recording, *progress.start)) {
    if (!changed_ && result_.recording.seeds.empty()) result_ = start_;
    seeds_ = result_.recording.seeds;
    if (seeds_.empty()) seeds_ = start_.recording.seeds;
    if (start_.recording.seeds != seeds_) start_ = Reuse({}, *progress.start);
    for (const uint64_t fresh :
         EpisodeSeeds(DeriveSeed(seed, kAssessmentStream), 0, kMostEpisodes)) {
      seeds_.push_back(fresh);
    }
  }

  absl::StatusOr<std::optional<Assessment>> Run() {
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
    if (changed_ && start_.episodes.episodes() > 0) {
      NLQ_RETURN_IF_ERROR(KeepTheBetter(verdict));
    }
    if (!changed_) start_ = {};
    progress_.cost =
        Tariff::From(result_.episodes, horizon_).MeanCost(result_.episodes);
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
  Trial Reuse(const std::optional<Recording>& recording,
              const Policy& policy) const {
    if (recording && recording->policy == policy &&
        recording->horizon == horizon_) {
      return {CostsOnly(recording->episodes), *recording};
    }
    return {.recording = {.policy = policy, .horizon = horizon_}};
  }

  // Runs the episodes that `trial` lacks of the first `count`.
  absl::Status Extend(Trial& trial, int count) {
    Recording& recording = trial.recording;
    const int recordable = RecordableEpisodes(runner_.description(), horizon_);
    for (const bool record : {true, false}) {
      const int have = trial.episodes.episodes();
      const int until = record ? std::min(count, recordable) : count;
      if (until <= have) continue;
      const auto seeds = std::span(seeds_).subspan(have, until - have);
      NLQ_ASSIGN_OR_RETURN(
          const RolloutResult more,
          RunPolicy(runner_, recording.policy, seeds, horizon_, record));
      trial.episodes.Append(CostsOnly(more));
      if (record) {
        recording.seeds.insert(recording.seeds.end(), seeds.begin(),
                               seeds.end());
        recording.episodes.Append(more);
      }
    }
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

absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 uint64_t seed,
                                                 Progress& progress) {
  return Assessor(runner, seed, progress).Run();
}

}  // namespace nlq
