#pragma once

#include <functional>

#include "client/learn/run_directory.h"
#include "client/learn/state.h"
#include "common/plant.h"

namespace nlq {

// Advances `state`, which is new or from a checkpoint, until it is finished,
// and the directory with it. `go_on` is asked before each iteration and
// `cancelled` during it; either can end the call with kCancelled. After any
// error a later call can go on from the checkpoint.
absl::Status Learn(Plant& plant, RunDirectory& directory, RunState& state,
                   const Cancelled& cancelled,
                   const std::function<bool(const RunState&)>& go_on);

}  // namespace nlq
