// The numbers of one log file, as they were saved.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/math/matrix.h"
#include "common/status.h"

namespace nlq {

struct LogTable {
  Matrix values;              // A column for each name. An empty cell is NaN.
  std::vector<double> times;  // In seconds, or empty if the log has none.
  std::vector<int> lines;
  // The first row, and those at which a column called "episode" changes.
  std::vector<Index> firsts;
};

// A column's title as a name for expressions: "Flow rate (l/s)" is Flow_rate.
std::string NameOfColumn(const std::string& title);

// `columns` are titles or names. An error gives the line, where there is one.
absl::StatusOr<LogTable> ParseLog(std::string_view text,
                                  const std::vector<std::string>& columns);

}  // namespace nlq
