#pragma once

#include <optional>
#include <vector>

#include "server/workers/options.h"
#include "server/workers/worker_link.h"

namespace nlq {

// Has each worker run its share of the request's episodes to their end. Gives
// nothing if one of them breaks or refuses, or the shares are too few.
absl::StatusOr<std::optional<RolloutResult>> RollOutInWorkers(
    const Description& plant, const RolloutRequest& request,
    const WorkerOptions& options, uint32_t batch,
    std::vector<WorkerShare> shares, const Cancelled& cancelled);

}  // namespace nlq
