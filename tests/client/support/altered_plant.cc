#include "tests/client/support/altered_plant.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/files.h"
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
      starts.append_range(alter_.start);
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

std::string Replaced(const std::string& text, const char* from,
                     const char* to) {
  EXPECT_TRUE(absl::StrContains(text, from)) << from;
  return absl::StrReplaceAll(text, {{from, to}});
}

}  // namespace nlq::testing
