#pragma once

#include <memory>
#include <vector>

#include "server/simulator.h"
#include "server/workers/options.h"
#include "server/workers/wiring.h"
#include "server/workers/worker_link.h"

namespace nlq {

// A batch that takes a round trip to its workers for each step. Episodes that
// the shares have no room for fail. `wiring` and `options` must outlive it.
absl::StatusOr<std::unique_ptr<Simulation>> StartWorkerSimulation(
    const Wiring& wiring, const WorkerOptions& options, uint32_t batch,
    std::vector<WorkerShare> shares, const SimulationStart& start,
    Outcome& outcome);

}  // namespace nlq
