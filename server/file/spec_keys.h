#pragma once

#include "common/file/section.h"
#include "server/plant_spec.h"

namespace nlq {

// Reads the keys that don't depend on the kind of plant, over the defaults in
// `spec`, whose description has its names. It leaves that description complete.
absl::Status ReadSpec(const Section& file, PlantSpec& spec);

}  // namespace nlq
