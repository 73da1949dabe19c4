// history.jsonl: see docs/learning.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/run/state.h"

namespace nlq {

std::string HistoryLine(const RunState& state, const Policy& policy,
                        const std::optional<Estimate>& cost);

struct CurvePoint {
  int64_t plant_steps = 0;
  Estimate cost;
};

// Each new estimate of the cost in a history.
absl::StatusOr<std::vector<CurvePoint>> ReadCurve(
    const std::filesystem::path& history);

}  // namespace nlq
