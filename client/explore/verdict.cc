#include "client/explore/verdict.h"

#include <algorithm>

#include "client/analyse/arrival.h"
#include "client/explore/proposal.h"
#include "client/learn/budget.h"
#include "client/learn/comparison.h"
#include "client/learn/evidence.h"
#include "client/neural/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

// The assessment takes about this share of a run's steps.
constexpr int kStepsPerAssessed = 20;
constexpr int kMostEpisodes = 16;
constexpr int kFewestInBudget = 4;

// Fresh episodes of one policy.
class Examination {
 public:
  Examination(EpisodeRunner& runner, const Dataset& data, Policy policy,
              int horizon, uint64_t seed)
      : trial{.recording = {std::move(policy), horizon}},
        runner_(runner),
        endings_(Endings::Find(runner.description(), data)),
        seed_(seed) {}

  absl::Status Add(int64_t count) {
    Recording& recording = trial.recording;
    const Description& plant = runner_.description();
    for (; count > 0 && runner_.Affordable(recording.horizon) > 0; --count) {
      const std::vector seeds = EpisodeSeeds(seed_, record.episodes(), 1);
      Experiment experiment{.horizon = recording.horizon};
      NLQ_ASSIGN_OR_RETURN(
          experiment.episodes,
          runner_.Run(RolloutRequest::Of(recording.policy,
                                         {seeds, recording.horizon}, true)));
      experiments.push_back(experiment);
      record.Append(TrackRecord::Of(plant, endings_, experiment));
      trial.episodes.Append(CostsOnly(experiment.episodes));
      if (record.episodes() <= RecordableEpisodes(plant, recording.horizon)) {
        recording.seeds.push_back(seeds[0]);
        recording.episodes.Append(experiment.episodes);
      }
    }
    return absl::OkStatus();
  }

  Stability Counted() const { return {record.episodes(), record.lost}; }

  Trial trial;
  TrackRecord record;
  std::vector<Experiment> experiments;

 private:
  EpisodeRunner& runner_;
  Endings endings_;
  uint64_t seed_;
};

// What the model says, if the plant bears it out and it sees no doubt.
std::optional<Stability> StabilityOnNeuralModel(const Description& plant,
                                                const ExploreState& state,
                                                const Examination& fresh,
                                                uint64_t seed) {
  constexpr int kBatches = 2;
  const TrackRecord& record = fresh.record;
  if (state.model.members.empty() || !state.best || record.lost > 0 ||
      record.length > kNeural.longest_simulation * 10) {
    return std::nullopt;
  }
  // The fresh episodes widen its reach, but it isn't trained on them.
  Dataset seen = state.data;
  for (const Experiment& experiment : fresh.experiments)
    AddSteps(experiment, seen);
  const NeuralModel model(plant, seen, state.coordinates, state.model);
  const Outlook outlook =
      Foresee(model, *state.best, record.length, seed, kBatches);
  // The model can't vouch for an episode that leaves its data.
  const Stability stability{outlook.episodes, outlook.lost + outlook.strayed};
  return stability.Judge() == Stability::kHolds &&
                 BearsOut(record, outlook,
                          IdleCost(plant, model, record.length, seed))
             ? std::optional(stability)
             : std::nullopt;
}

Verdict VerdictWithoutEpisodes(const TrackRecord& record, int horizon) {
  if (record.length == 0) {
    return {Verdict::kUntried,
            "the budget left no steps to try it on the plant"};
  }
  if (Stability{record.episodes(), record.lost}.Judge() == Stability::kFails)
    return ReachVerdict({record.episodes(), record.lost}, true, {}, 0);
  return {Verdict::kUntried,
          absl::StrCat("it lost ", record.lost, " of ", record.episodes(),
                       " episodes of ", record.length,
                       " steps while learning, but the budget left no room to "
                       "try it for the whole ",
                       horizon)};
}

}  // namespace

int64_t StepsToAssess(const LearnOptions& options, const Description& plant,
                      int horizon) {
  const int64_t budget = StepBudget(options, plant).value_or(0);
  const int64_t whole = budget / (horizon + 1);
  if (whole < kFewestInBudget) return 0;
  return (options.start ? 2 : 1) * (horizon + 1) *
         std::clamp<int64_t>(whole / kStepsPerAssessed, 1, kMostEpisodes);
}

absl::StatusOr<std::optional<Assessment>> AssessExplored(
    EpisodeRunner& runner, const LearnOptions& options,
    const ExploreState& state, Progress& progress) {
  const Description& plant = runner.description();
  const int horizon = progress.horizon;
  const uint64_t seed = DeriveSeed(options.seed, kAssessmentStream);
  const int64_t learning_steps = runner.steps();
  Examination result(runner, state.data, *progress.best, horizon, seed);
  Examination start(runner, state.data, *progress.start, horizon, seed);
  const bool rivals = options.start && progress.best != progress.start;
  const int64_t count = std::min(
      std::clamp<int64_t>(learning_steps / kStepsPerAssessed / (horizon + 1), 2,
                          kMostEpisodes),
      runner.Affordable(horizon) / (rivals ? 2 : 1));
  NLQ_RETURN_IF_ERROR(result.Add(count));
  NLQ_RETURN_IF_ERROR(start.Add(rivals ? count : 0));
  // The user's policy is given up only for one that proves better.
  const bool keeps_start =
      rivals &&
      (count == 0 || result.record.Cost().mean >= start.record.Cost().mean);
  if (keeps_start) {
    progress.best = progress.start;
    progress.policy_notes = {
        "the learned policy didn't prove better than the start, so the start "
        "is kept"};
  }
  if (count == 0) {
    progress.verdict = VerdictWithoutEpisodes(
        keeps_start ? TrackRecord() : state.record, horizon);
    return std::nullopt;
  }

  Examination& chosen = keeps_start ? start : result;
  const std::optional<Stability> on_model =
      progress.best == progress.start
          ? std::nullopt
          : StabilityOnNeuralModel(plant, state, chosen, seed);
  // No policy has lost an episode, however wild.
  const bool never_ends = !state.has_lost && chosen.record.lost == 0;
  while (!on_model && !never_ends && plant.replayable &&
         chosen.Counted().Judge() == Stability::kUndecided &&
         runner.steps() + horizon < 2 * learning_steps &&
         runner.Affordable(horizon) > 0) {
    NLQ_RETURN_IF_ERROR(chosen.Add(1));
  }
  Stability stability = on_model.value_or(chosen.Counted());
  const int arrivals = CountArrivals(chosen.trial.episodes, horizon);
  // The way to a goal may well be an oscillation that grows.
  stability.bounded =
      arrivals > 0 ||
      StaysBounded(plant, {chosen.trial.recording.episodes, horizon}, horizon);
  progress.verdict = ReachVerdict(
      stability, never_ends || stability.Judge() != Stability::kUndecided,
      std::nullopt, options.tolerance);
  if (progress.verdict->status == Verdict::kWorks && !on_model &&
      stability.Judge() != Stability::kHolds) {
    progress.verdict->reason =
        "it stayed bounded, and the plant lost no episode even under random "
        "actions; the data "
        "don't say how near the best it is";
  }
  progress.cost = chosen.record.Cost();
  if (arrivals > 0) {
    progress.notes.push_back(absl::StrCat(
        "the plant ended ", arrivals, " of ", chosen.record.episodes(),
        " episodes at a cost that was taken for reaching its goal"));
  }
  return Assessment{.start = keeps_start ? Trial() : start.trial,
                    .result = chosen.trial,
                    .stability = stability,
                    .stability_on_model = on_model.has_value()};
}

}  // namespace nlq
