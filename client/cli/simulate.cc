#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "client/cli/command.h"
#include "client/cli/policy_flags.h"
#include "client/episode_runner.h"
#include "client/export/trajectory_csv.h"
#include "common/random.h"

namespace nlq {
namespace {

// How many recorded numbers are held at once, and the most for one episode.
constexpr int64_t kBatchNumbers = 1 << 20;
constexpr int64_t kMaxEpisodeNumbers = 100'000'000;

struct SimulateArguments {
  PolicyFlags trial;
  int64_t episodes = 1;
  std::optional<std::string> from;
};

absl::StatusOr<std::vector<double>> ParseStart(const std::string& text,
                                               const Description& plant) {
  if (!plant.accepts_starts) {
    return BadInput("--from: this plant doesn't accept chosen starts");
  }
  std::vector<double> start;
  for (const absl::string_view word : absl::StrSplit(text, ',')) {
    double& value = start.emplace_back();
    if (!absl::SimpleAtod(word, &value) || !std::isfinite(value)) {
      return BadInput("--from: expected numbers between commas, got '", word,
                      "'");
    }
  }
  if (std::ssize(start) == plant.n()) return start;
  return BadInput("--from: expected a number for each of ",
                  absl::StrJoin(plant.states, ", "), ", got ", start.size());
}

absl::Status Simulate(const SimulateArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const PolicyOnPlant trial, arguments.trial.Open());
  const Description& plant = trial.plant->description();
  std::vector<double> start;
  if (arguments.from) {
    NLQ_ASSIGN_OR_RETURN(start, ParseStart(*arguments.from, plant));
  }
  const int64_t row = plant.n() + plant.p() + 1;
  if (trial.horizon * row > kMaxEpisodeNumbers) {
    return BadInput(
        "--horizon: the longest episode of this plant that can be "
        "recorded has ",
        kMaxEpisodeNumbers / row, " steps");
  }
  const int64_t batch = 1 + kBatchNumbers / ((trial.horizon + 1) * row);

  EpisodeRunner runner(*trial.plant);
  int64_t broken = 0;
  std::string failure;
  for (int64_t first = 0; first < arguments.episodes && std::cout;
       first += batch) {
    const std::vector<uint64_t> seeds = EpisodeSeeds(
        trial.seed, first,
        static_cast<int>(std::min(batch, arguments.episodes - first)));
    std::vector<double> starts;
    for (size_t e = 0; e < seeds.size(); ++e) {
      starts.append_range(start);
    }
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult recorded,
        runner.Run(RolloutRequest::Of(
            trial.policy, {seeds, trial.horizon, starts}, /*record=*/true)));
    if (first == 0) WriteCsvHeader(plant, std::cout);
    WriteCsvRows(plant, recorded, trial.horizon, first, std::cout);
    broken += std::ranges::count_if(recorded.endings, [](Ending ending) {
      return ending >= Ending::kDiverged;
    });
    if (failure.empty()) failure = recorded.failure;
  }
  if (broken == 0) return absl::OkStatus();
  return Failure("of ", arguments.episodes, " episodes, ", broken,
                 " diverged or failed", failure.empty() ? "" : ": ", failure);
}

const Command kSimulate(
    "simulate", "Print a policy's trajectories on a plant as CSV",
    [](Flags flags) {
      auto arguments = std::make_shared<SimulateArguments>();
      arguments->trial.Declare(flags);
      flags.Add("--episodes", &arguments->episodes, "How many to run",
                {.positive = true});
      flags.Add("--from", &arguments->from,
                "The starting state, such as 0.5,-1; by default the plant "
                "draws it");
      flags.SetExample(
          "nlq simulate 127.0.0.1:50051 runs/first/policy.json > episode.csv");
      flags.SetAction([arguments] { return Simulate(*arguments); });
    });

}  // namespace
}  // namespace nlq
