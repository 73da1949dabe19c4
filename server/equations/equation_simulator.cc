#include "server/equations/equation_simulator.h"

#include <utility>

#include "common/parallel.h"

namespace nlq {
namespace {

class EquationSimulation final : public Simulation {
 public:
  EquationSimulation(const Stepper& stepper, const SimulationStart& start,
                     Outcome& outcome)
      : stepper_(stepper),
        cancelled_(start.cancelled),
        exogenous_(start.exogenous),
        states_(outcome.states),
        next_(states_.rows(), states_.episodes()),
        heavy_(stepper.Work() * next_.tile_count() >= kWorthSharing) {}

  absl::Status Advance(const Tiles& actions,
                       std::span<const Ending> /*endings*/) override {
    const auto step = [&](int k) {
      stepper_.Step(states_.tile(k), actions.tile(k), exogenous_.tile(k),
                    next_.tile(k));
    };
    if (heavy_) {
      ParallelFor(next_.tile_count(), [&](int k) {
        if (!cancelled_()) step(k);
      });
      if (cancelled_()) return absl::CancelledError("cancelled");
    } else {
      for (int k = 0; k < next_.tile_count(); ++k) step(k);
    }
    std::swap(states_, next_);
    return absl::OkStatus();
  }

 private:
  const Stepper& stepper_;
  const Cancelled& cancelled_;
  const Tiles& exogenous_;
  Tiles& states_;
  Tiles next_;
  bool heavy_;
};

class EquationSimulator final : public Simulator {
 public:
  explicit EquationSimulator(Stepper stepper) : stepper_(std::move(stepper)) {}

  absl::StatusOr<std::unique_ptr<Simulation>> Start(
      const SimulationStart& start, Outcome& outcome) override {
    return std::make_unique<EquationSimulation>(stepper_, start, outcome);
  }

  std::optional<size_t> TileWork() const override { return stepper_.Work(); }

 private:
  Stepper stepper_;
};

}  // namespace

std::unique_ptr<Simulator> MakeEquationSimulator(Stepper stepper) {
  return std::make_unique<EquationSimulator>(std::move(stepper));
}

}  // namespace nlq
