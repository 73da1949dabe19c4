// What a run takes from logs and earlier runs, and the model that it leaves.
#pragma once

#include "client/run/run_directory.h"

namespace nlq {

// Reads the sources of --data into a new run, whose checkpoint then holds them.
absl::Status LoadKnownRows(RunState& state);

// How many rows those were.
int64_t KnownRows(const RunState& state);

// Does nothing if the run has no model.
// If `model` is null, it is built again from the state.
absl::Status WriteModel(const RunState& state, const Model* model,
                        RunDirectory& directory);

}  // namespace nlq
