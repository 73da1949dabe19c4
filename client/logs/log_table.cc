#include "client/logs/log_table.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "client/logs/log_times.h"
#include "client/logs/thresholds.h"
#include "common/file/csv.h"
#include "common/text.h"

namespace nlq {
namespace {

using Strings = std::vector<std::string>;

bool IsMissing(const std::string& cell) {
  static const LazyRE2 kMissing = {"(?i)|-+|-?nan|na|#?n/a|null|none"};
  return cell.empty() ||
         (!absl::ascii_isdigit(cell.back()) && RE2::FullMatch(cell, *kMissing));
}

absl::StatusOr<size_t> FindColumn(const Strings& header,
                                  const std::string& column) {
  const std::string name = NameOfColumn(column);
  if (std::ranges::count(header, column) == 1) {
    return std::ranges::find(header, column) - header.begin();
  }
  const auto count = std::ranges::count(header, name, NameOfColumn);
  if (count == 1)
    return std::ranges::find(header, name, NameOfColumn) - header.begin();
  return BadInput("expected one column called '", column, "', got ", count,
                  count == 0 ? Suggestion(column, header) : "");
}

// Units, or a second language, under the header.
bool IsCaption(const Strings& cells, const std::vector<size_t>& places) {
  static const LazyRE2 kNumber = {"[-+.,]*[0-9][^/]*"};
  return std::ranges::none_of(
      places, [&](size_t k) { return RE2::FullMatch(cells[k], *kNumber); });
}

}  // namespace

std::string NameOfColumn(const std::string& title) {
  static const LazyRE2 kUnit = {R"(\s*(\([^()]*\)|\[[^\[\]]*\])$)"};
  std::string bare = title;
  RE2::Replace(&bare, *kUnit, "");
  std::string name;
  for (size_t at = 0; at < bare.size(); ++at) {
    const size_t length = absl::ascii_isdigit(bare[at])
                              ? 1
                              : NameLength(std::string_view(bare).substr(at));
    if (length == 0) {
      name += '_';
    } else {
      name += bare.substr(at, length);
      at += length - 1;
    }
  }
  return name.empty() || absl::ascii_isdigit(name[0]) ? "_" + name : name;
}

absl::StatusOr<LogTable> ParseLog(std::string_view text,
                                  const Strings& columns) {
  NLQ_ASSIGN_OR_RETURN(const CsvTable table,
                       CsvTable::Parse(text, columns[0], NameOfColumn));
  const Strings& header = table.header();
  if (table.rows() > kLogs.most_rows ||
      table.rows() * columns.size() > kLogs.most_numbers) {
    return BadInput("it has ", table.rows(), " rows of ", columns.size(),
                    " signals, and the limits are ", kLogs.most_rows,
                    " rows and ", kLogs.most_numbers, " numbers; split it");
  }
  std::vector<size_t> places;
  std::vector<CsvTable::NumberReader> readers;
  for (const std::string& column : columns) {
    NLQ_ASSIGN_OR_RETURN(places.emplace_back(), FindColumn(header, column));
    readers.emplace_back(table, column);
  }
  std::vector<size_t> clock = TimeColumns(header);
  std::erase_if(clock,
                [&](size_t k) { return std::ranges::contains(places, k); });
  std::string clock_label = clock.empty() ? "" : header[clock.back()];
  const size_t episode = std::ranges::find(header, "episode") - header.begin();

  LogTable log{.values = Matrix(table.rows(), columns.size())};
  std::vector<TimeCell> stamps;
  std::string latest_episode;
  for (size_t row = 0; row < table.rows(); ++row) {
    NLQ_ASSIGN_OR_RETURN(const Strings cells, table.Cells(row));
    if (cells == header) continue;  // Files that were joined.
    if (row < 2 && log.lines.empty() && IsCaption(cells, places)) {
      if (!clock.empty() && !cells[clock.back()].empty())
        absl::StrAppend(&clock_label, " ", cells[clock.back()]);
      continue;
    }
    if (!clock.empty()) {
      if (IsMissing(cells[clock.back()])) continue;  // It becomes a gap.
      stamps.push_back({row, clock.size() == 1
                                 ? cells[clock[0]]
                                 : cells[clock[0]] + " " + cells[clock[1]]});
    }
    const Index at = std::ssize(log.lines);
    for (Index k = 0; k < log.values.cols(); ++k) {
      log.values(at, k) = NAN;
      if (IsMissing(cells[places[k]])) continue;
      NLQ_ASSIGN_OR_RETURN(log.values(at, k),
                           readers[k].Read(cells[places[k]], row));
    }
    const std::string label = episode < cells.size() ? cells[episode] : "";
    if (at == 0 || label != latest_episode) log.firsts.push_back(at);
    latest_episode = label;
    log.lines.push_back(table.Line(row));
  }
  log.values.conservativeResize(std::ssize(log.lines), Eigen::NoChange);
  for (Index k = 0; k < log.values.cols(); ++k) {
    if (log.values.col(k).array().isNaN().all()) {
      return BadInput("there is no number under '", columns[k], "'");
    }
  }
  if (!clock.empty()) {
    NLQ_ASSIGN_OR_RETURN(log.times, ReadTimes(table, clock_label, stamps));
  }
  return log;
}

}  // namespace nlq
