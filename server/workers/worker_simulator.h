#pragma once

#include <memory>

#include "common/description.h"
#include "server/simulator.h"
#include "server/workers/wiring.h"
#include "server/workers/worker_pool.h"

namespace nlq {

// A simulator that spreads its episodes over the pool. It starts as many
// workers as the complete description `plant` can use, and lowers its
// max_episodes to what they can hold.
absl::StatusOr<std::unique_ptr<Simulator>> MakeWorkerSimulator(
    std::unique_ptr<WorkerPool> pool, Wiring wiring, Description& plant);

}  // namespace nlq
