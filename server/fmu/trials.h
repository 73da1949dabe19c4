// What loading finds out about an FMU by running it.
#pragma once

#include "server/fmu/launcher.h"
#include "server/plant_spec.h"

namespace nlq {

// Raises the plan's substeps until halving them changes little. Many exports
// take a single Euler step for each call, however long that is.
void ChooseFmuSubsteps(const PlantSpec& spec, FmuLauncher& launcher);

// How many instances a worker can hold within its share of memory, or 0 if they
// are too small to matter.
int MeasureRoom(const PlantSpec& spec, const FmuLauncher::Running& trial);

}  // namespace nlq
