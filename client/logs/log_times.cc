#include "client/logs/log_times.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "common/text.h"

namespace nlq {
namespace {

constexpr double kDay = 86'400;

double SecondsInUnit(const std::string& label) {
  const std::pair<const char*, double> units[] = {
      {"ns|nanos.*", 1e-9},       {"us|µs|micros.*", 1e-6},
      {"ms|msec|millis.*", 1e-3}, {"mins?|minutes?", 60},
      {"h|hrs?|hours?", 3600},    {"d|days?", kDay}};
  for (const auto& [names, seconds] : units) {
    if (RE2::FullMatch(label, absl::StrCat(R"((?i)(.*[ _(\[/])?()", names,
                                           R"()[)\]]?\s*)"))) {
      return seconds;
    }
  }
  return 1;
}

std::vector<std::string> DateFormats() {
  std::vector<std::string> formats;
  for (const char* day :
       {"", "%E4Y-%m-%d%ET", "%E4Y-%m-%d ", "%E4Y/%m/%d ", "%d.%m.%Y ",
        "%d/%m/%Y ", "%m/%d/%Y ", "%d-%m-%Y ", "%d-%b-%Y ", "%d %b %Y "}) {
    for (const char* time : {"%H:%M:%E*S", "%H:%M:%E*S %Ez", "%H:%M:%E*S UTC",
                             "%H:%M", "%I:%M:%E*S %p", "%I:%M %p", ""}) {
      formats.push_back(absl::StrCat(day, time));
    }
  }
  return formats;
}

// As many of the cells as have the format, in seconds from the first.
std::vector<double> ReadDates(const std::string& format,
                              const std::vector<TimeCell>& cells) {
  const bool has_day = format.contains("%d");
  std::vector<double> times;
  absl::Time first;
  for (const TimeCell& cell : cells) {
    absl::Time time;
    if (!absl::ParseTime(format, absl::StrReplaceAll(cell.text, {{",", "."}}),
                         &time, nullptr))
      break;
    if (times.empty()) first = time;
    double seconds = absl::ToDoubleSeconds(time - first);
    // A clock with no date starts again at midnight.
    if (!has_day && !times.empty())
      seconds += kDay * std::round((times.back() - seconds) / kDay);
    times.push_back(seconds);
  }
  return times;
}

}  // namespace

std::vector<size_t> TimeColumns(const std::vector<std::string>& header) {
  const auto find = [&](const char* names) -> std::optional<size_t> {
    const RE2 pattern(absl::StrCat(
        "(", names,
        R"()(\s*[(\[/].*|[ _](?i:[nuµm]?s|secs?|seconds|min|minutes|h|hours|utc))?)"));
    for (size_t k = 0; k < header.size(); ++k) {
      if (RE2::FullMatch(header[k], pattern)) return k;
    }
    return std::nullopt;
  };
  const auto date = find("(?i:date)");
  // A capital T is more often a temperature.
  const auto time = find(
      "t|(?i:time|time[ _]?stamp|date[ _/]?time|elapsed([ "
      "_]time)?|seconds|secs?|minutes|hours|millis)");
  if (date && time && date != time) return {*date, *time};
  if (time) return {*time};
  if (date) return {*date};
  return {};
}

absl::StatusOr<std::vector<double>> ReadTimes(
    const CsvTable& table, const std::string& label,
    const std::vector<TimeCell>& cells) {
  std::vector<double> times;
  CsvTable::NumberReader numbers(table, label);
  if (numbers.Read(cells[0].text, cells[0].row).ok()) {
    const double unit = SecondsInUnit(label);
    for (const auto& [row, text] : cells) {
      NLQ_ASSIGN_OR_RETURN(const double number, numbers.Read(text, row));
      times.push_back(number * unit);
    }
    return times;
  }
  const auto refuse = [&](size_t k, const char* why) {
    return BadInput("line ", table.Line(cells[k].row), ": the time '",
                    cells[k].text.substr(0, 60), "' ", why,
                    "; write times in seconds, or like 2024-03-01 14:05:00");
  };
  for (const std::string& format : DateFormats()) {
    std::vector<double> read = ReadDates(format, cells);
    if (times.size() == cells.size() && read.size() == cells.size() &&
        read != times) {
      return refuse(std::ranges::mismatch(read, times).in1 - read.begin(),
                    "may have its day or its month first");
    }
    if (read.size() > times.size()) times = std::move(read);
  }
  if (times.size() < cells.size()) return refuse(times.size(), "can't be read");
  return times;
}

}  // namespace nlq
