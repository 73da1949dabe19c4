#include "common/file/csv.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cmath>

#include "common/text.h"

namespace nlq {
namespace {

constexpr size_t kLongestQuote = 60;
constexpr int kMostTitleLines = 100;

std::vector<std::string> Cells(std::string_view line, char separator) {
  using Split = boost::escaped_list_separator<char>;
  std::vector<std::string> cells;
  for (std::string cell :
       boost::tokenizer<Split, std::string_view::const_iterator>(
           line, Split("", std::string(1, separator), "\""))) {
    absl::StripAsciiWhitespace(&cell);
    cells.push_back(std::move(cell));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text,
                                         const std::string& column) {
  if (text.find('\0') != text.npos) {
    return BadInput("expected text in UTF-8; save it as CSV in that encoding");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const char line_end = text.find('\n') == text.npos ? '\r' : '\n';
  CsvTable table;
  std::vector<std::string> seen;
  int line = 0;
  for (const absl::string_view piece :
       absl::StrSplit(absl::string_view(text.data(), text.size()), line_end)) {
    const std::string_view row(piece.data(), piece.size());
    ++line;
    const size_t first = row.find_first_not_of(",; \t\r\"");
    if (first == row.npos) continue;
    if (!table.header_.empty()) {
      if (row[first] != '#') table.rows_.push_back({line, row});
      continue;
    }
    if (line > kMostTitleLines) break;
    for (const char separator : {',', ';', '\t'}) {
      // NumPy writes its header as a comment.
      std::vector<std::string> cells =
          Cells(row.substr(row.starts_with("# ") ? 2 : 0), separator);
      if (std::ranges::count(cells, column) > 0) {
        table.header_ = std::move(cells);
        table.separator_ = separator;
        break;
      }
      if (seen.size() < kMostTitleLines) {
        seen.insert(seen.end(), cells.begin(), cells.end());
      }
    }
  }
  if (table.header_.empty()) {
    return BadInput("no row names the column '", column, "'",
                    Suggestion(column, seen));
  }
  if (table.rows_.empty()) return BadInput("there is no row under the header");
  return table;
}

std::optional<std::string> CsvTable::TimeColumn() const {
  static const LazyRE2 kTime = {R"((?i:time)(\s*[(\[].*)?|t(\s*[(\[].*)?)"};
  for (const std::string& name : header_) {
    if (RE2::FullMatch(name, *kTime)) return name;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<double>> CsvTable::Numbers(
    const std::string& column) const {
  const auto count = std::ranges::count(header_, column);
  if (count != 1) {
    return BadInput("expected one column called '", column, "', got ", count,
                    count == 0 ? Suggestion(column, header_) : "");
  }
  const size_t index = std::ranges::find(header_, column) - header_.begin();
  std::vector<double> numbers;
  // With both in one column, one of them separates thousands.
  bool has_comma = false, has_point = false;
  for (const auto& [line, text] : rows_) {
    std::vector<std::string> cells = Cells(text, separator_);
    if (cells.size() > header_.size()) {
      return BadInput("line ", line, ": expected ", header_.size(),
                      " cells, got ", cells.size(),
                      "; is there a decimal comma?");
    }
    cells.resize(header_.size());
    const std::string& cell = cells[index];
    has_comma |= cell.find(',') != cell.npos;
    has_point |= cell.find('.') != cell.npos;
    const bool ambiguous = has_comma && (has_point || separator_ == ',');
    if (ambiguous ||
        !absl::SimpleAtod(absl::StrReplaceAll(cell, {{",", "."}}),
                          &numbers.emplace_back()) ||
        !std::isfinite(numbers.back())) {
      return BadInput("line ", line, ": expected a number under '", column,
                      "', got '", cell.substr(0, kLongestQuote), "'",
                      ambiguous ? "; use a decimal point throughout, and no "
                                  "thousands separator"
                                : "");
    }
  }
  return numbers;
}

}  // namespace nlq
