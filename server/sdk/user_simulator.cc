#include "server/sdk/user_simulator.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "common/text.h"

namespace nlq {
namespace {

template <typename Make>
auto Create(const Make& make) {
  auto object = make();
  if (!object) throw std::invalid_argument("the plant's factory returned null");
  return object;
}

// Episode-major copies of what the user's code reads and writes.
class UserSimulation : public Simulation {
 public:
  UserSimulation(const std::vector<double>& trim, Outcome& outcome)
      : count_(outcome.states.episodes()),
        n_(outcome.states.rows()),
        p_(trim.size()),
        states_(count_ * n_),
        actions_(count_ * p_),
        results_(count_),
        trim_(trim),
        outcome_(outcome) {}

  void Begin(const SimulationStart& start) {
    Reset(start.seeds);
    if (start.placed) {
      outcome_.states.Write(states_);
    } else {
      outcome_.states.Read(states_);
    }
  }

  absl::Status Advance(const Tiles& actions,
                       std::span<const Ending> endings) final {
    actions.Write(actions_);
    for (int e = 0; e < count_; ++e) {
      results_[e] = {.terminated = endings[e] != Ending::kRunning};
      if (results_[e].terminated) std::ranges::copy(trim_, &actions_[e * p_]);
    }
    // An action that wasn't finite has ended its episode just now.
    Release(endings);
    Step();
    outcome_.states.Read(states_);
    for (int e = 0; e < count_; ++e) {
      if (endings[e] != Ending::kRunning) continue;
      outcome_.costs.at(0, e) = results_[e].cost;
      if (results_[e].terminated) {
        outcome_.ends.push_back({e, Ending::kTerminated});
      }
    }
    return absl::OkStatus();
  }

 protected:
  // Runs the user's code for episodes [first, last), which fail if it throws.
  template <typename Function>
  void Guard(int first, int last, const Function& function) {
    try {
      function();
      return;
    } catch (const std::exception& error) {
      spdlog::error("the plant threw: {}", Printable(error.what()));
    } catch (...) {
      spdlog::error("the plant threw something that isn't a std::exception");
    }
    outcome_.failure = "the plant threw an exception; see the server's log";
    for (int e = first; e < last; ++e) {
      outcome_.ends.push_back({e, Ending::kFailed});
    }
  }

  const int count_;
  const size_t n_;
  const size_t p_;
  std::vector<double> states_;
  std::vector<double> actions_;
  std::vector<sdk::StepResult> results_;

 private:
  virtual void Reset(std::span<const uint64_t> seeds) = 0;
  virtual void Step() = 0;

  const std::vector<double>& trim_;
  Outcome& outcome_;
};

class EpisodeSimulation final : public UserSimulation {
 public:
  EpisodeSimulation(const sdk::MakeEpisode& make,
                    const std::vector<double>& trim, Outcome& outcome)
      : UserSimulation(trim, outcome), make_(make), episodes_(count_) {}

  void Release(std::span<const Ending> endings) override {
    for (int e = 0; e < count_; ++e) {
      if (endings[e] != Ending::kRunning) episodes_[e].reset();
    }
  }

 private:
  std::span<double> State(int e) { return {&states_[e * n_], n_}; }

  void Reset(std::span<const uint64_t> seeds) override {
    for (int e = 0; e < count_; ++e) {
      Guard(e, e + 1, [&] {
        episodes_[e] = Create(make_);
        episodes_[e]->Reset(seeds[e], State(e));
      });
    }
  }

  void Step() override {
    for (int e = 0; e < count_; ++e) {
      if (!episodes_[e]) continue;
      Guard(e, e + 1, [&] {
        results_[e] = episodes_[e]->Step({&actions_[e * p_], p_}, State(e));
      });
    }
  }

  const sdk::MakeEpisode& make_;
  std::vector<std::unique_ptr<sdk::Episode>> episodes_;
};

class BatchSimulation final : public UserSimulation {
 public:
  BatchSimulation(const sdk::MakeBatch& make, const std::vector<double>& trim,
                  Outcome& outcome)
      : UserSimulation(trim, outcome), make_(make) {}

 private:
  void Reset(std::span<const uint64_t> seeds) override {
    Guard(0, count_, [&] {
      batch_ = Create(make_);
      batch_->Reset(seeds, states_);
    });
  }

  void Step() override {
    Guard(0, count_, [&] { batch_->Step(actions_, states_, results_); });
  }

  const sdk::MakeBatch& make_;
  std::unique_ptr<sdk::Batch> batch_;
};

class UserSimulator final : public Simulator {
 public:
  UserSimulator(std::vector<double> trim, UserCode code)
      : trim_(std::move(trim)), code_(std::move(code)) {}

  absl::StatusOr<std::unique_ptr<Simulation>> Start(
      const SimulationStart& start, Outcome& outcome) override {
    std::unique_ptr<UserSimulation> simulation;
    if (const auto* make = std::get_if<sdk::MakeEpisode>(&code_)) {
      simulation = std::make_unique<EpisodeSimulation>(*make, trim_, outcome);
    } else {
      simulation = std::make_unique<BatchSimulation>(
          std::get<sdk::MakeBatch>(code_), trim_, outcome);
    }
    simulation->Begin(start);
    return simulation;
  }

  std::optional<size_t> TileWork() const override {
    // Unknown, so taken as large: sharing a small job loses little.
    constexpr size_t kWork = 1'000'000;
    if (std::holds_alternative<sdk::MakeBatch>(code_)) return std::nullopt;
    return kWork;
  }

 private:
  std::vector<double> trim_;
  UserCode code_;
};

}  // namespace

std::unique_ptr<Simulator> MakeUserSimulator(std::vector<double> trim,
                                             UserCode code) {
  return std::make_unique<UserSimulator>(std::move(trim), std::move(code));
}

}  // namespace nlq
