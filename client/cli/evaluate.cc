#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/command.h"
#include "client/cli/policy_flags.h"
#include "client/episode_runner.h"
#include "client/math/statistics.h"
#include "client/worst_tenth.h"
#include "common/limits.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr Ending kEndings[] = {Ending::kHorizon, Ending::kTruncated,
                               Ending::kTerminated, Ending::kDiverged,
                               Ending::kFailed};

struct EvaluateArguments {
  PolicyFlags trial;
  std::optional<int64_t> episodes;
  bool json = false;
};

struct Evaluation {
  int64_t episodes = 0;
  // Both over the episodes that ran their full time.
  RunningMean cost;
  WorstTenth worst_tenth;
  std::array<int64_t, std::size(kEndings) + 1> counts = {};
  int64_t plant_steps = 0;
  std::string failure;

  int64_t Count(Ending ending) const {
    return counts[static_cast<int>(ending)];
  }
};

absl::StatusOr<Evaluation> RunEpisodes(const PolicyOnPlant& trial,
                                       int64_t episodes) {
  EpisodeRunner runner(*trial.plant);
  Evaluation evaluation{.episodes = episodes};
  for (int64_t first = 0; first < episodes; first += kMaxEpisodesPerCall) {
    const std::vector<uint64_t> seeds =
        EpisodeSeeds(trial.seed, first,
                     static_cast<int>(std::min<int64_t>(kMaxEpisodesPerCall,
                                                        episodes - first)));
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult result,
        runner.Run(RolloutRequest::Of(trial.policy, {seeds, trial.horizon})));
    for (int e = 0; e < result.episodes(); ++e) {
      ++evaluation.counts[static_cast<int>(result.endings[e])];
      if (!RanFullTime(result.endings[e])) continue;
      evaluation.cost.Add(result.costs[e]);
      evaluation.worst_tenth.Add(result.costs[e]);
    }
    if (evaluation.failure.empty()) evaluation.failure = result.failure;
  }
  evaluation.plant_steps = runner.steps();
  return evaluation;
}

void PrintEvaluationAsJson(const Evaluation& evaluation) {
  using Json = nlohmann::ordered_json;
  const Estimate cost = evaluation.cost.estimate();
  Json json = {
      {"mean_cost", evaluation.cost.count() > 0 ? Json(cost.mean) : Json()},
      {"standard_error", cost.standard_error},
      {"worst_tenth_cost", evaluation.worst_tenth.mean()},
      {"episodes", evaluation.episodes}};
  for (const Ending ending : kEndings) {
    json[Name(ending)] = evaluation.Count(ending);
  }
  json["plant_steps"] = evaluation.plant_steps;
  std::cout << json.dump(2) << '\n';
}

void PrintEvaluation(const Evaluation& evaluation) {
  const Estimate cost = evaluation.cost.estimate();
  if (evaluation.cost.count() == 0) {
    std::cout << "cost         none: no episode ran its full time\n";
  } else if (evaluation.cost.count() == 1) {
    std::cout << absl::StrFormat(
        "cost         %.6g, in the one episode that ran its full time\n",
        cost.mean);
  } else {
    std::cout << absl::StrFormat(
        "cost         %.6g ± %.2g, over the %d episodes that ran their full "
        "time\n",
        cost.mean, cost.standard_error, evaluation.cost.count());
    std::cout << absl::StrFormat("worst tenth  %.6g\n",
                                 evaluation.worst_tenth.mean());
  }
  for (const Ending ending : kEndings) {
    if (evaluation.Count(ending) == 0) continue;
    std::cout << absl::StrFormat("%-13s%d of %d episodes\n", Name(ending),
                                 evaluation.Count(ending), evaluation.episodes);
  }
  std::cout << "plant steps  " << evaluation.plant_steps << '\n';
}

absl::Status Evaluate(const EvaluateArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const PolicyOnPlant trial, arguments.trial.Open());
  // A plant that can't replay may be a rig, which episodes wear out.
  const int64_t episodes = arguments.episodes.value_or(
      trial.plant->description().replayable ? 1000 : 20);
  NLQ_ASSIGN_OR_RETURN(const Evaluation evaluation,
                       RunEpisodes(trial, episodes));
  (arguments.json ? PrintEvaluationAsJson : PrintEvaluation)(evaluation);
  const int64_t diverged = evaluation.Count(Ending::kDiverged);
  const int64_t failed = evaluation.Count(Ending::kFailed);
  if (diverged + failed == 0) return absl::OkStatus();
  return Failure("of ", episodes, " episodes, ", diverged, " diverged and ",
                 failed, " failed", evaluation.failure.empty() ? "" : ": ",
                 evaluation.failure);
}

const Command kEvaluate(
    "evaluate", "Measure a policy's cost on a plant", [](Flags flags) {
      auto arguments = std::make_shared<EvaluateArguments>();
      arguments->trial.Declare(flags);
      flags.Add(
          "--episodes", &arguments->episodes,
          "How many to run; by default 1000, or 20 on a plant whose seeds "
          "don't replay",
          {.positive = true});
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample("nlq evaluate 127.0.0.1:50051 runs/first/policy.json");
      flags.SetAction([arguments] { return Evaluate(*arguments); });
    });

}  // namespace
}  // namespace nlq
