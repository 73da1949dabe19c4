#pragma once

#include <functional>

#include "client/run/run_directory.h"
#include "client/run/state.h"
#include "common/plant.h"

namespace nlq {

// Follows a run. Either function can end it with kCancelled by returning false.
struct RunObserver {
  std::function<bool(const RunState&)> before_iteration;
  // Polled from any thread during an iteration.
  std::function<bool(int64_t plant_steps)> meanwhile;
};

// Advances `state`, which is new or from a checkpoint, until it is finished,
// and the directory with it. After any error a later call can go on from the
// checkpoint.
absl::Status Learn(Plant& plant, RunDirectory& directory, RunState& state,
                   const RunObserver& observer);

}  // namespace nlq
