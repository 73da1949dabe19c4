#pragma once

#include <memory>

#include "server/file/external_keys.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// `python` and its companions. It runs the plant's code, and fills in `spec`.
absl::StatusOr<std::unique_ptr<Simulator>> ReadPythonPlant(
    const Section& file, const FileContext& context, PlantSpec& spec);

}  // namespace nlq
