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

constexpr int kMostTitleLines = 100;

std::vector<std::string> SplitCells(std::string_view line, char separator) {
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
                                         const std::string& column,
                                         Spelling spelling) {
  if (text.contains('\0')) {
    return BadInput("expected text in UTF-8; save it as CSV in that encoding");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const char line_end = text.contains('\n') ? '\n' : '\r';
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
          SplitCells(row.substr(row.starts_with("# ") ? 2 : 0), separator);
      if (std::ranges::contains(cells, spelling(column), spelling)) {
        table.header_ = std::move(cells);
        table.separator_ = separator;
        break;
      }
      if (seen.size() < kMostTitleLines) {
        seen.append_range(cells);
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
  NumberReader reader(*this, column);
  for (size_t row = 0; row < rows(); ++row) {
    NLQ_ASSIGN_OR_RETURN(const std::vector<std::string> cells, Cells(row));
    NLQ_ASSIGN_OR_RETURN(numbers.emplace_back(),
                         reader.Read(cells[index], row));
  }
  return numbers;
}

absl::StatusOr<std::vector<std::string>> CsvTable::Cells(size_t row) const {
  std::vector<std::string> cells = SplitCells(rows_[row].text, separator_);
  if (cells.size() > header_.size()) {
    return BadInput("line ", Line(row), ": expected ", header_.size(),
                    " cells, got ", cells.size(),
                    "; is there a decimal comma?");
  }
  cells.resize(header_.size());
  return cells;
}

absl::StatusOr<double> CsvTable::NumberReader::Read(const std::string& cell,
                                                    size_t row) {
  // With both in one column, one of them separates thousands.
  const bool has_comma = has_comma_ || cell.contains(',');
  const bool has_point = has_point_ || cell.contains('.');
  const bool ambiguous = has_comma && (has_point || table_->separator_ == ',');
  double number = 0;
  if (ambiguous ||
      !absl::SimpleAtod(
          absl::StrReplaceAll(cell, {{",", "."}, {"\u2212", "-"}}), &number) ||
      !std::isfinite(number)) {
    return BadInput("line ", table_->Line(row), ": expected a number under '",
                    column_, "', got '", cell.substr(0, kLongestQuote), "'",
                    ambiguous ? "; use a decimal point throughout, and no "
                                "thousands separator"
                              : "");
  }
  has_comma_ = has_comma;
  has_point_ = has_point;
  return number;
}

}  // namespace nlq
