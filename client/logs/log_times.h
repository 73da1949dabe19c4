// The time of each row of a log.
#pragma once

#include <string>
#include <vector>

#include "common/file/csv.h"

namespace nlq {

// The columns that give the time: none, one, or a date and then a time of day.
std::vector<size_t> TimeColumns(const std::vector<std::string>& header);

struct TimeCell {
  size_t row;
  std::string text;
};

// Seconds, from numbers, dates or times of day. Numbers are in the unit that
// `label` ends with, as in "time (ms)", and by default in seconds.
absl::StatusOr<std::vector<double>> ReadTimes(
    const CsvTable& table, const std::string& label,
    const std::vector<TimeCell>& cells);

}  // namespace nlq
