#include <absl/strings/str_format.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "client/cli/command.h"
#include "client/cli/policy_flags.h"
#include "client/episode_runner.h"
#include "client/learn/comparison.h"
#include "common/clock.h"
#include "common/perturbation.h"
#include "common/random.h"

namespace nlq {
namespace {

struct BenchArguments {
  PolicyFlags trial;
  int64_t episodes = 4096;
  double seconds = 2;
  bool send_gains = false;
  bool json = false;
};

// Each episode has gains of its own, so near the policy's that it ends as the
// policy's would.
double Radius(std::span<const double> gains) {
  return 1e-6 * std::sqrt(std::inner_product(gains.begin(), gains.end(),
                                             gains.begin(), 1e-12));
}

absl::Status MeasureRate(const BenchArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const PolicyOnPlant trial, arguments.trial.Open());
  EpisodeRunner runner(*trial.plant);
  const std::vector<double>& gains = trial.policy.gains;
  const double radius = Radius(gains);
  PerturbedBatch batch{arguments.episodes, trial.horizon, trial.policy.basis,
                       &trial.policy.memory};
  if (!arguments.send_gains) {
    batch.centre = gains;
    batch.radius = radius;
  }
  const uint64_t first_seed = DeriveSeed(trial.seed, 0);
  int64_t episodes = 0;
  int64_t ended_early = 0;
  double seconds = 0;
  for (const auto start = Clock::now(); seconds < arguments.seconds;) {
    NLQ_RETURN_IF_ERROR(runner.Stream(
        batch,
        [&](Chunk& chunk) {
          std::iota(chunk.seeds.begin(), chunk.seeds.end(),
                    first_seed + episodes + chunk.first);
          if (!arguments.send_gains) return;
          WritePerturbedGains(chunk.seeds, gains, radius, chunk.gains);
        },
        [&](const Chunk&, const RolloutResult& result) {
          ended_early += CountEndedEarly(result);
        }));
    episodes += arguments.episodes;
    seconds = SecondsSince(start);
  }
  const int64_t transitions = runner.steps() - episodes;
  const double rate = static_cast<double>(transitions) / seconds;
  if (arguments.json) {
    const nlohmann::ordered_json json = {{"steps_per_second", rate},
                                         {"transitions", transitions},
                                         {"episodes", episodes},
                                         {"ended_early", ended_early},
                                         {"seconds", seconds}};
    std::cout << json.dump(2) << '\n';
  } else {
    std::cout << absl::StrFormat(
        "%.0f steps a second: %d episodes in %.2f s, of which %d ended early\n",
        rate, episodes, seconds, ended_early);
  }
  return absl::OkStatus();
}

const Command kBench(
    "bench", "Measure how many steps a second a plant runs", [](Flags flags) {
      auto arguments = std::make_shared<BenchArguments>();
      arguments->trial.Declare(flags);
      flags.Add("--episodes", &arguments->episodes, "Episodes in a batch",
                {.positive = true});
      flags.Add("--seconds", &arguments->seconds,
                "How long to keep starting batches", {.positive = true});
      flags.Add("--send-gains", &arguments->send_gains,
                "Draw each episode's gains here and send them");
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample(
          "nlq bench 127.0.0.1:50051 runs/first/policy.json --via step");
      flags.SetAction([arguments] { return MeasureRate(*arguments); });
    });

}  // namespace
}  // namespace nlq
