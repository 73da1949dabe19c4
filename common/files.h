#pragma once

#include <filesystem>
#include <string>

#include "common/status.h"

namespace nlq {

// The file's bytes. Bad input if it is unreadable or larger than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t max_bytes);

}  // namespace nlq
