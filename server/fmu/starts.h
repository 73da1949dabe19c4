// Which of a plant's states an FMU lets an episode start from.
#pragma once

#include "common/file/section.h"
#include "server/fmu/launcher.h"
#include "server/fmu/model_description.h"
#include "server/plant_spec.h"

namespace nlq {

// Finds each state's start variable: that of `start_variables`, the one that
// the state is read from, or one that this merely repeats. They go into the
// plan.
//
// It tries the FMU out, since a start value may be only a guess, or be
// overridden. It sets accepts_starts, refuses a file that asks for more than
// the FMU does, and returns the worker that it used.
absl::StatusOr<FmuLauncher::Running> PlanStarts(const Section& file,
                                                const ModelDescription& model,
                                                FmuLauncher& launcher,
                                                PlantSpec& spec);

}  // namespace nlq
