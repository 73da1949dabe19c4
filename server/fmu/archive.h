#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/status.h"

namespace nlq {

inline constexpr size_t kMaxArchiveBytes = size_t{1} << 30;
inline constexpr size_t kMaxUnpackedBytes = size_t{4} << 30;
inline constexpr int kMaxArchiveEntries = 100'000;

// A private temporary folder, which is removed with its last owner, or when the
// program is killed.
using SharedFolder = std::shared_ptr<const std::filesystem::path>;

// Writes out a ZIP archive, unless an entry would land outside the folder.
absl::StatusOr<SharedFolder> Unpack(const std::string& archive);

}  // namespace nlq
