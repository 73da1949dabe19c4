// The plant file: see docs/plant-file.md.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "server/simulated_plant.h"
#include "server/workers/options.h"

namespace nlq {

// An error names the file, the line, the key and what was expected.
absl::StatusOr<std::unique_ptr<SimulatedPlant>> LoadPlant(
    const std::filesystem::path& path, const WorkerOptions& workers = {});

// The same, for the `text` of a file at `path`.
absl::StatusOr<std::unique_ptr<SimulatedPlant>> ParsePlant(
    const std::string& text, const std::filesystem::path& path,
    const WorkerOptions& workers = {});

}  // namespace nlq
