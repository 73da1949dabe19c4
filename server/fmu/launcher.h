#pragma once

#include <memory>

#include "server/fmu/archive.h"
#include "server/fmu/log.h"
#include "server/fmu/plan.h"
#include "server/simulator.h"
#include "server/step_check.h"
#include "server/workers/wiring.h"
#include "server/workers/worker_pool.h"

namespace nlq {

// An FMU and all that is known of how to run it. Loading tries it out, and
// changes these, before the workers that serve it are started.
struct FmuLauncher {
  struct Running {
    std::unique_ptr<Simulator> simulator;
    WorkerPool* pool;  // The simulator's.
  };

  // Lowers the plant's max_episodes to what the workers can hold.
  absl::StatusOr<Running> Launch(Description& plant) const;
  // With one worker, to be tried out.
  absl::StatusOr<Running> Trial(Description plant) const;

  FmuPlan plan;
  Wiring wiring;
  WorkerOptions options;
  SharedFolder folder;
  std::shared_ptr<PrintRelay> relay;
  int episodes_per_process = 0;
};

// Episodes of a probe, on their own and outside a plant's rules.
class TrialRun {
 public:
  // Unless `placed`, the probe's states give way to the simulator's own starts.
  TrialRun(StepProbe probe, bool placed)
      : probe_(std::move(probe)), placed_(placed) {}
  TrialRun(const TrialRun&) = delete;
  TrialRun& operator=(const TrialRun&) = delete;

  // Each fails if an episode has ended.
  absl::Status Start(Simulator& simulator);
  absl::Status Step();
  const Tiles& states() const { return outcome_.states; }

 private:
  absl::Status Ended() const;

  const StepProbe probe_;
  const bool placed_;
  const Cancelled never_ = NeverCancelled;
  Outcome outcome_;
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace nlq
