// Puts a log's rows on an even clock.
#pragma once

#include <optional>
#include <vector>

#include "client/logs/log_table.h"

namespace nlq {

struct SampledLog {
  double dt = 0;  // 0 if neither the log nor the caller has one.
  // Stretches with no hole, a row for each step.
  std::vector<Matrix> stretches;
};

// The last `actions` columns are held between rows. With a `dt` of 0, the log's
// own is used.
absl::StatusOr<SampledLog> Sample(LogTable log, Index actions, double dt);

}  // namespace nlq
