#include "client/learn/assessment.h"

#include <algorithm>
#include <utility>

#include "client/analyse/arrival.h"
#include "client/analyse/simulator.h"
#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "client/learn/comparison.h"
#include "client/learn/evidence.h"
#include "client/synthesise/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr int kMostEpisodes = 4096;
constexpr int kLongEpisodes = 4;
// Of a start that nobody asked for, to draw beside the result.
constexpr int kShownEpisodes = 2;

struct Finding {
  Stability stability;
  bool shown = false;  // Whether there is enough to say that it holds.
  bool on_model = false;
};

// a - b, as far as both go.
std::vector<double> Less(std::vector<double> a, const std::vector<double>& b) {
  a.resize(std::min(a.size(), b.size()));
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

Extremes ExtremesOf(const Description& plant, const Model* model, Vector costs,
                    const Matrix& first, const Matrix& last) {
  std::sort(costs.begin(), costs.end());
  return {.episodes = static_cast<int>(last.rows()),
          .worst_tenth =
              costs.size() > 0 ? costs.tail((costs.size() + 9) / 10).mean() : 0,
          .final_errors = MeasureFinalErrors(plant, model, first, last)};
}

// Of the episodes that weren't lost.
Extremes ExtremesOnPlant(const Description& plant, const Model* model,
                         const Trial& trial) {
  const Experiment recorded{trial.recording.episodes, trial.recording.horizon};
  std::vector<double> costs;
  Matrix first(0, plant.n());
  Matrix last = first;
  for (int e = 0; e < trial.episodes.episodes(); ++e) {
    if (!RanFullTime(trial.episodes.endings[e])) continue;
    costs.push_back(trial.episodes.costs[e]);
    if (e >= recorded.episodes.episodes()) continue;
    first = Above(first, recorded.Outputs(e).topRows(1));
    last = Above(last, recorded.Outputs(e).bottomRows(1));
  }
  return ExtremesOf(plant, model, ToVector(costs), first, last);
}

Extremes ExtremesOnModel(const Model& model, const Policy& policy, int horizon,
                         uint64_t seed) {
  const Description& plant = model.plant;
  const Scenarios scenarios = Scenarios::Of(model, 256, seed);
  const Performance found =
      ModelSimulator(model, horizon).Perform(policy, scenarios);
  Matrix last(found.costs.size(), plant.n());
  ModelSimulator(model, horizon + 1)
      .Run(policy, scenarios,
           {.want = ModelSimulator::kPaths, .stride = horizon},
           [&](const SimulatedTile& tile) {
             last.middleRows(tile.first, tile.costs.size()) =
                 tile.operands.back().leftCols(plant.n()).rowwise() +
                 ToVector(plant.setpoint).transpose();
           });
  std::vector<int> kept = Range(last.rows());
  std::erase_if(kept, [&](int e) { return found.lost[e]; });
  Extremes extremes = ExtremesOf(
      plant, &model,
      Pick(found.costs, kept).array() + model.cost.constant * horizon,
      Pick(scenarios.starts.leftCols(plant.n()), kept), Pick(last, kept));
  extremes.on_model = true;
  return extremes;
}

class Assessor {
 public:
  Assessor(EpisodeRunner& runner, const LearnOptions& options,
           const Model* model, Progress& progress)
      : runner_(runner),
        options_(options),
        model_(model),
        progress_(progress),
        horizon_(progress.horizon),
        result_{.recording = {*progress.best, horizon_}},
        start_{.recording = {*progress.start, horizon_}},
        seed_(DeriveSeed(options.seed, kAssessmentStream)),
        seeds_(EpisodeSeeds(seed_, 0, kMostEpisodes)) {}

  absl::StatusOr<std::optional<Assessment>> Run(bool at_risk) {
    const Description& plant = runner_.description();
    // A first guess from the probe is only there to be drawn, and never on a
    // rig, or where earlier data have left nothing else to spend steps on.
    const bool rivals = model_ == nullptr || options_.start;
    const int shown = plant.replayable ? kShownEpisodes : 0;
    const auto count = static_cast<int>(
        model_ != nullptr ? AssessedEpisodes(*model_) - shown
                          : std::clamp<int64_t>(
                                std::min(runner_.steps() / 20 / (horizon_ + 1),
                                         (runner_.Affordable(horizon_) -
                                          EpisodesToShow(horizon_)) /
                                             2),
                                8, kMostEpisodes));
    const bool spared = !rivals && model_->exact && !options_.data.empty();
    NLQ_RETURN_IF_ERROR(
        ExtendBoth(count, progress_.best == progress_.start || spared ? 0
                          : rivals                                    ? count
                                                                      : shown));
    if (result_.episodes.episodes() == 0) {
      if (!progress_.verdict) progress_.verdict = VerdictWithoutEpisodes();
      return std::nullopt;
    }
    NLQ_ASSIGN_OR_RETURN(Finding finding, Examine(result_));
    if (start_.episodes.episodes() > 0 && options_.method != "lqr" &&
        !options_.pid_loops) {
      NLQ_RETURN_IF_ERROR(KeepTheBetter(finding));
    }
    if (!progress_.verdict || progress_.verdict->status != Verdict::kFails) {
      progress_.verdict =
          ReachVerdict(finding.stability, finding.shown,
                       progress_.stop->gap_bound, options_.tolerance);
    }
    if (progress_.verdict->status == Verdict::kWorks && finding.on_model &&
        MayDriftOff(*model_, result_.recording,
                    at_risk && progress_.best != options_.start, seed_)) {
      progress_.verdict = {
          Verdict::kUntried,
          "it held for the horizon, but the data can't rule out that its cost "
          "goes on rising after that; try a longer --horizon"};
    }
    if (const int arrivals = CountArrivals(result_.episodes, horizon_);
        arrivals > 0) {
      progress_.notes.push_back(absl::StrCat(
          "the plant ended ", arrivals, " of ", result_.episodes.episodes(),
          " episodes near the setpoint, which was taken for reaching its "
          "goal"));
    }
    for (Trial* trial : {&result_, &start_}) {
      if (model_ == nullptr || trial->recording.seeds.empty()) continue;
      trial->forecast = Foresee(*model_, trial->recording);
    }
    progress_.cost = result_.SharpCost();
    if (!progress_.cost) {
      progress_.cost =
          Tariff::From(result_.episodes, horizon_).MeanCost(result_.episodes);
    }
    // Fewer than ten episodes have no worst tenth.
    const Extremes extremes =
        finding.on_model && !model_->at_rest && result_.episodes.episodes() < 10
            ? ExtremesOnModel(*model_, *progress_.best, horizon_, seed_)
            : ExtremesOnPlant(plant, model_, result_);
    return Assessment{std::move(start_), std::move(result_), finding.stability,
                      finding.on_model, extremes};
  }

 private:
  Verdict VerdictWithoutEpisodes() const {
    if (model_ != nullptr && progress_.best != options_.start &&
        StabilityOnModel(*model_, *progress_.best, horizon_, 512, seed_)
                .Judge() == Stability::kFails) {
      return {Verdict::kFails,
              "the budget was spent before there was a policy that holds, even "
              "on the model"};
    }
    return {Verdict::kUntried,
            "the budget left no steps to try it on the plant"};
  }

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
    recording.seeds.append_range(seeds);
    recording.episodes.Append(recorded);
    trial.episodes.Append(CostsOnly(recorded));
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult rest,
        RunForCosts(runner_, recording.policy, lacking(count), horizon_,
                    CountArrivals(recording.episodes, horizon_) > 0));
    trial.episodes.Append(rest);
    return absl::OkStatus();
  }

  // As far towards so many episodes of each policy as the budget goes.
  absl::Status ExtendBoth(int of_result, int of_start) {
    const auto lacks = [](const Trial& trial, int count) {
      return std::max(0, count - trial.episodes.episodes());
    };
    while (lacks(result_, of_result) + lacks(start_, of_start) >
           runner_.Affordable(horizon_)) {
      --(of_start >= of_result ? of_start : of_result);
    }
    if (of_result < 2) return absl::OkStatus();
    NLQ_RETURN_IF_ERROR(Extend(result_, of_result));
    return Extend(start_, of_start < 2 ? 0 : of_start);
  }

  // A mode that the model lacks may grow too slowly to show within a horizon.
  absl::StatusOr<bool> RunsAwayLater(const Policy& policy) {
    const int steps = StepsToLookFar(*model_, horizon_);
    if (steps == 0 || runner_.Affordable(steps) == 0) return false;
    Experiment far{.horizon = steps};
    NLQ_ASSIGN_OR_RETURN(far.episodes,
                         RunPolicy(runner_, policy, std::span(seeds_).first(1),
                                   steps, /*record=*/true));
    if (!RanFullTime(far.episodes.endings[0]))
      return far.episodes.endings[0] == Ending::kDiverged;
    const Eigen::ArrayXd costs = far.Costs(0).array() - model_->cost.constant;
    return costs.size() > horizon_ &&
           RanAway(costs.tail(horizon_).mean(),
                   std::max(costs.head(horizon_).mean(), model_->cost.usual));
  }

  // Whether the policy holds: by the model if the plant bears that out, and
  // otherwise by as many episodes as it takes.
  absl::StatusOr<Finding> Examine(Trial& trial) {
    const Description& plant = runner_.description();
    const Policy& policy = trial.recording.policy;
    const auto counted = [&] {
      return Stability{trial.episodes.episodes(),
                       CountEndedEarly(trial.episodes)};
    };
    if (model_ != nullptr) {
      if (const auto stability =
              StabilityByModel(*model_, trial.recording, seed_)) {
        NLQ_ASSIGN_OR_RETURN(const bool runs_away, RunsAwayLater(policy));
        if (!runs_away)
          return Finding{*stability, /*shown=*/true, /*on_model=*/true};
      }
      if (!plant.replayable) {
        // A model that the rig has belied can't show that a loop holds.
        Stability stability = counted();
        stability.bounded =
            StaysBounded(plant, {trial.recording.episodes, horizon_}, horizon_);
        return Finding{stability};
      }
    }
    const int longer = LongHorizon(horizon_);
    const bool looks_far = runner_.Affordable(longer) >= kLongEpisodes;
    Experiment far{.horizon = longer};
    if (looks_far) {
      NLQ_ASSIGN_OR_RETURN(
          far.episodes,
          RunPolicy(runner_, policy, std::span(seeds_).first(kLongEpisodes),
                    longer, /*record=*/true));
    }
    const bool bounded = StaysBounded(plant, far, horizon_);
    // A share that fails is worth stating to a point or two, if steps are
    // cheap.
    const int enough =
        plant.replayable && &trial == &result_ ? kMostEpisodes / 2 : 0;
    for (int have = 0; have < trial.episodes.episodes();) {
      have = trial.episodes.episodes();
      const Stability::Answer answer = counted().Judge();
      if (answer == Stability::kHolds || (!bounded && counted().lost == 0) ||
          (answer == Stability::kFails &&
           (have >= enough || counted().lost == have))) {
        break;
      }
      const int64_t wanted = std::min(
          counted().lost == 0 ? EpisodesToHold() : 2 * have, kMostEpisodes);
      NLQ_RETURN_IF_ERROR(
          Extend(trial, static_cast<int>(std::min(
                            wanted, have + runner_.Affordable(horizon_)))));
    }
    Stability stability = counted();
    const bool decided = stability.Judge() != Stability::kUndecided ||
                         stability.episodes == kMostEpisodes;
    stability.bounded = bounded;
    return Finding{stability, decided && looks_far};
  }

  absl::StatusOr<bool> CostsMore() {
    const bool may_extend =
        model_ == nullptr || runner_.description().replayable;
    while (true) {
      const Comparison comparison =
          Compare(result_.episodes, start_.episodes, horizon_);
      const int pairs =
          std::min(result_.episodes.episodes(), start_.episodes.episodes());
      if (comparison.Evidence() <= 1) return false;
      if (pairs >= kEpisodesToCompare) return comparison.Evidence() > 1.5;
      if (!may_extend) return comparison.Evidence() > 2;
      NLQ_RETURN_IF_ERROR(ExtendBoth(2 * pairs, 2 * pairs));
      if (start_.episodes.episodes() <= pairs) {
        return comparison.Evidence() > 3 &&
               (pairs >= 16 || comparison.newly_lost > 0);
      }
    }
  }

  // A policy that holds beats one that doesn't, whatever they cost.
  absl::Status KeepTheBetter(Finding& finding) {
    const bool holds = finding.stability.LikelyHolds();
    // A model that the plant bears out has compared the two on many more
    // episodes. A policy of the user's gets a second hearing, and so does one
    // that is far cheaper than a model with hidden states made out.
    if (holds && finding.on_model && !options_.start &&
        (!model_->equations.hidden ||
         Compare(result_.episodes, start_.episodes, horizon_).change.mean <
             kSynthesise.rough *
                 std::abs(ToVector(start_.episodes.costs).mean()))) {
      return absl::OkStatus();
    }
    NLQ_ASSIGN_OR_RETURN(const bool costs_more, CostsMore());
    if (holds && !costs_more) return absl::OkStatus();
    NLQ_ASSIGN_OR_RETURN(const Finding of_start, Examine(start_));
    if (holds == of_start.stability.LikelyHolds() ? !costs_more : holds)
      return absl::OkStatus();
    progress_.policy_notes = {
        costs_more
            ? "the learned policy proved worse than the start, so the start is "
              "kept"
            : "the learned policy doesn't hold, so the start is kept; if the "
              "horizon is "
              "too short for instability to cost much, try a longer --horizon"};
    progress_.stop->gap_bound.reset();
    progress_.best = progress_.start;
    result_ = std::exchange(start_, {});
    finding = of_start;
    return absl::OkStatus();
  }

  EpisodeRunner& runner_;
  const LearnOptions& options_;
  const Model* model_;
  Progress& progress_;
  int horizon_;
  Trial result_;
  Trial start_;
  uint64_t seed_;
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

int EpisodesToShow(int horizon) {
  return EpisodesToHold() + kEpisodesToCompare / 4 +
         kLongEpisodes * (1 + LongHorizon(horizon) / horizon);
}

int StepsToLookFar(const Model& model, int horizon) {
  return model.plant.replayable && !model.exact &&
                 2 * horizon < kAnalyse.long_steps
             ? kAnalyse.long_steps
             : 0;
}

int AssessedEpisodes(const Model& model) {
  if (!model.plant.replayable) return 3;
  return kShownEpisodes + (model.accurate && !model.equations.hidden ? 2 : 12);
}

absl::StatusOr<std::optional<Assessment>> Assess(EpisodeRunner& runner,
                                                 const LearnOptions& options,
                                                 const Model* model,
                                                 Progress& progress,
                                                 bool at_risk) {
  return Assessor(runner, options, model, progress).Run(at_risk);
}

}  // namespace nlq
