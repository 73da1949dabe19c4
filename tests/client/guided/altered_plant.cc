#include "tests/client/guided/altered_plant.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "client/learn/assessment.h"
#include "client/learn/comparison.h"
#include "client/learn/guided.h"
#include "common/files.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

std::vector<double> Lane(const Tiles& tiles, int episode) {
  std::vector<double> values(tiles.rows());
  for (int i = 0; i < tiles.rows(); ++i) values[i] = tiles.at(i, episode);
  return values;
}

class AlteredBatch : public Batch {
 public:
  AlteredBatch(std::unique_ptr<Batch> inner, const Alterations& alterations)
      : inner_(std::move(inner)),
        alter_(alterations),
        seen_(inner_->observation().states.rows() - alterations.hidden_states,
              inner_->observation().states.episodes()) {
    for (int e = 0; e < seen_.states.episodes(); ++e) Report(e);
  }

  const Observation& observation() const override { return seen_; }

  absl::Status Step(const Tiles& actions) override {
    const Tiles before = inner_->observation().states;
    NLQ_RETURN_IF_ERROR(inner_->Step(actions));
    ++seen_.time;
    for (int e = 0; e < before.episodes(); ++e) {
      double& cost = seen_.costs.at(0, e);
      cost = 0;
      if (seen_.endings[e] != Ending::kRunning) continue;
      if (alter_.watch) alter_.watch(Lane(before, e), Lane(actions, e));
      cost = alter_.cost ? alter_.cost(Lane(before, e), Lane(actions, e))
                         : inner_->observation().costs.at(0, e);
      Report(e);
    }
    return absl::OkStatus();
  }

 private:
  void Report(int e) {
    const Observation& real = inner_->observation();
    for (int i = 0; i < seen_.states.rows(); ++i) {
      const double state = real.states.at(i, e);
      seen_.states.at(i, e) =
          alter_.float32 ? static_cast<float>(state) : state;
    }
    Ending ending = real.endings[e];
    if (seen_.time > 0 && seen_.time == alter_.time_limit) {
      ending = std::max(ending, Ending::kTruncated);
    }
    if (alter_.terminates && alter_.terminates(Lane(real.states, e))) {
      ending = std::max(ending, Ending::kTerminated);
    }
    seen_.endings[e] = ending;
    seen_.steps[e] = seen_.time;
    if (ending != Ending::kRunning) --seen_.running;
  }

  std::unique_ptr<Batch> inner_;
  const Alterations& alter_;
  Observation seen_;
};

class AlteredPlant : public Plant {
 public:
  AlteredPlant(const std::string& yaml, Alterations alterations)
      : inner_(MakePlant(yaml)),
        alter_(std::move(alterations)),
        description_(inner_->description()) {
    const int n = description_.n() - alter_.hidden_states;
    description_.states.resize(n);
    description_.setpoint.resize(n);
    description_.state_limit = Bounds::Unlimited(n);
    description_.accepts_starts = description_.has_rollout = false;
    if (!alter_.publishes_horizon) description_.horizon = 0;
  }

  const Description& description() const override { return description_; }

  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    std::vector<double> starts;
    for (int e = 0; e < request.episodes(); ++e) {
      starts.insert(starts.end(), alter_.start.begin(), alter_.start.end());
    }
    NLQ_ASSIGN_OR_RETURN(
        auto batch,
        inner_->Start({request.seeds, request.horizon, starts}, cancelled));
    return std::make_unique<AlteredBatch>(std::move(batch), alter_);
  }

 private:
  std::unique_ptr<Plant> inner_;
  Alterations alter_;
  Description description_;
};

}  // namespace

std::unique_ptr<Plant> Alter(const std::string& yaml, Alterations alterations) {
  return std::make_unique<AlteredPlant>(yaml, std::move(alterations));
}

std::string ExampleText(const std::string& name) {
  return Must(
      ReadFile(SourcePath("examples/plants/" + name + ".yaml"), 1 << 20));
}

std::string Learned::notes() const {
  return absl::StrJoin(progress.notes, "\n");
}

Learned LearnGuided(Plant& plant, const LearnOptions& options, bool reload) {
  EpisodeRunner runner(plant,
                       options.max_steps.value_or(EpisodeRunner::kNoBudget));
  std::unique_ptr<Method> method = MakeGuidedMethod(options);
  Learned learned;
  Progress& progress = learned.progress;
  for (; !progress.stop && learned.status.ok(); ++progress.iteration) {
    learned.status = method->Advance(runner, progress);
    if (progress.best && !absl::StrContains(learned.notes(), "fit alone")) {
      learned.fit_alone = *progress.best;
    }
    if (!reload) continue;
    const std::vector<uint8_t> saved = nlohmann::json::to_cbor(method->Save());
    method = MakeGuidedMethod(options);
    method->Load(nlohmann::json::from_cbor(saved));
  }
  if (learned.status.ok()) Must(Assess(runner, options.seed, progress));
  learned.steps = runner.steps();
  return learned;
}

std::string Replaced(const std::string& text, const char* from,
                     const char* to) {
  EXPECT_TRUE(absl::StrContains(text, from)) << from;
  return absl::StrReplaceAll(text, {{from, to}});
}

Learned Succeeds(Plant& plant, const LearnOptions& options) {
  Learned learned = LearnGuided(plant, options);
  EXPECT_EQ(Message(learned.status), "");
  EXPECT_TRUE(learned.progress.stop.value().success)
      << learned.progress.stop->reason;
  return learned;
}

double MeanCost(Plant& plant, const Policy& policy, int horizon, int episodes) {
  EpisodeRunner runner(plant);
  const RolloutResult result =
      Must(RunPolicy(runner, policy, EpisodeSeeds(77, 0, episodes), horizon));
  return CountEndedEarly(result) > 0
             ? INFINITY
             : std::reduce(result.costs.begin(), result.costs.end()) / episodes;
}

double GapToSearch(Plant& plant, const Learned& learned, double constant,
                   int episodes) {
  const int horizon = learned.progress.horizon;
  const auto cost = [&](const Policy& policy) {
    return MeanCost(plant, policy, horizon, episodes) - constant * horizon;
  };
  Policy best = learned.policy();
  const double first = cost(best);
  double least = first;
  for (const double step : {0.08, 0.04, 0.02}) {
    for (size_t k = 0; k < best.gains.size(); ++k) {
      for (const double factor : {1 + step, 1 - step}) {
        Policy trial = best;
        for (int tries = 0; tries < 8; ++tries) {
          trial.gains[k] *= factor;
          const double found = cost(trial);
          if (!(found < least)) break;
          least = found;
          best = trial;
        }
      }
    }
  }
  return first / least - 1;
}

}  // namespace nlq::testing
