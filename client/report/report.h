#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/run/history.h"
#include "client/run/review.h"
#include "common/status.h"

namespace nlq {

struct ReportedRun {
  std::string name;
  RunState state;
  std::vector<CurvePoint> curve;
  std::optional<Review> review;
};

absl::StatusOr<ReportedRun> ReadRun(const std::filesystem::path& directory);

// One self-contained page, under 3 MB.
absl::StatusOr<std::string> RenderReport(std::span<const ReportedRun> runs);

}  // namespace nlq
