#pragma once

#include "common/file/section.h"
#include "server/file/context.h"
#include "server/plant_spec.h"

namespace nlq {

// Reads `signals`, for a spec that has its sample time.
absl::Status ReadSignalKeys(const Section& file, const FileContext& context,
                            PlantSpec& spec);

}  // namespace nlq
