#include "server/fmu/launcher.h"

#include "server/fmu/worker.h"
#include "server/workers/worker_simulator.h"

namespace nlq {

absl::StatusOr<FmuLauncher::Running> FmuLauncher::Launch(
    Description& plant) const {
  NLQ_ASSIGN_OR_RETURN(
      auto pool,
      WorkerPool::Launch(
          {.command = {"/proc/self/exe", std::string(kFmuWorkerFlag)},
           .configuration = Serialise(plan),
           .episodes_per_process = episodes_per_process,
           .runs_rollouts = true,
           .output = relay->descriptor(),
           .keep = {folder, relay}},
          options));
  Running running{.pool = pool.get()};
  NLQ_ASSIGN_OR_RETURN(running.simulator,
                       MakeWorkerSimulator(std::move(pool), wiring, plant));
  return running;
}

absl::StatusOr<FmuLauncher::Running> FmuLauncher::Trial(
    Description plant) const {
  FmuLauncher alone = *this;
  alone.options.workers = 1;
  return alone.Launch(plant);
}

absl::Status TrialRun::Start(Simulator& simulator) {
  const std::vector<uint64_t> seeds(probe_.states.episodes());
  outcome_ = {.states = probe_.states,
              .costs = Tiles(1, probe_.states.episodes())};
  NLQ_ASSIGN_OR_RETURN(
      simulation_,
      simulator.Start({seeds, 1, placed_, never_, probe_.exogenous}, outcome_));
  return Ended();
}

absl::Status TrialRun::Step() {
  const std::vector endings(probe_.states.episodes(), Ending::kRunning);
  NLQ_RETURN_IF_ERROR(simulation_->Advance(probe_.drive, endings));
  return Ended();
}

absl::Status TrialRun::Ended() const {
  if (outcome_.ends.empty()) return absl::OkStatus();
  return Failure(outcome_.failure.empty() ? "the FMU asked to stop"
                                          : outcome_.failure);
}

}  // namespace nlq
