#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/status.h"

namespace nlq {

// One self-contained page, under 3 MB, about the runs in these directories.
absl::StatusOr<std::string> RenderReport(
    const std::vector<std::filesystem::path>& directories);

}  // namespace nlq
