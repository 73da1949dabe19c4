#include <absl/strings/str_format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/command.h"
#include "client/cli/policy_flags.h"
#include "client/episode_runner.h"
#include "client/learn/comparison.h"
#include "common/random.h"

namespace nlq {
namespace {

using Clock = std::chrono::steady_clock;

struct BenchArguments {
  PolicyFlags trial;
  int64_t episodes = 4096;
  double seconds = 2;
  bool json = false;
};

// Gains within 1% of a policy's. Each episode reads its own window of one table
// of random factors, so that the plant is timed and not the random numbers.
class Perturbations {
 public:
  explicit Perturbations(const PolicyOnPlant& trial)
      : gains_(trial.policy.gains), factors_(gains_.size() + kWindows) {
    FillUniform(trial.seed, factors_);
    for (double& factor : factors_) factor = 1 + 0.01 * factor;
  }

  void Fill(uint64_t first_seed, Chunk& chunk) const {
    auto out = chunk.gains.begin();
    uint64_t next_seed = first_seed + chunk.first;
    for (uint64_t& seed : chunk.seeds) {
      seed = next_seed++;
      out = std::transform(gains_.begin(), gains_.end(),
                           factors_.data() + seed % kWindows, out,
                           std::multiplies());
    }
  }

 private:
  static constexpr size_t kWindows = 1 << 20;

  const std::vector<double>& gains_;
  std::vector<double> factors_;
};

absl::Status Bench(const BenchArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const PolicyOnPlant trial, arguments.trial.Open());
  EpisodeRunner runner(*trial.plant);
  const Perturbations perturbations(trial);
  const uint64_t first_seed = DeriveSeed(trial.seed, 0);
  int64_t episodes = 0;
  int64_t ended_early = 0;
  double seconds = 0;
  for (const auto start = Clock::now(); seconds < arguments.seconds;) {
    NLQ_RETURN_IF_ERROR(runner.Stream(
        {arguments.episodes, trial.horizon, trial.policy.basis,
         &trial.policy.memory},
        [&](Chunk& chunk) { perturbations.Fill(first_seed + episodes, chunk); },
        [&](const Chunk&, const RolloutResult& result) {
          ended_early += CountEndedEarly(result);
        }));
    episodes += arguments.episodes;
    seconds = std::chrono::duration<double>(Clock::now() - start).count();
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
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample(
          "nlq bench 127.0.0.1:50051 runs/first/policy.json --via step");
      flags.SetAction([arguments] { return Bench(*arguments); });
    });

}  // namespace
}  // namespace nlq
