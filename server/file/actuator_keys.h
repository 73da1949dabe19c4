#pragma once

#include "common/file/section.h"
#include "server/plant_spec.h"

namespace nlq {

// Reads `delay` and `rate_limit`, for a spec that has its sample time.
absl::Status ReadActuators(const Section& file, PlantSpec& spec);

// For dynamics that know nothing of the time within a step.
absl::Status ExpectWholeDelays(const Section& file, const PlantSpec& spec);

// A number of steps, made whole if only rounding keeps it from being so.
double SnapToWhole(double steps);

}  // namespace nlq
