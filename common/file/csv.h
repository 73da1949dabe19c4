#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace nlq {

// A table of numbers, as loggers and spreadsheets save one: separated by
// commas, semicolons or tabs. Empty rows, and those that start with #, are
// skipped.
class CsvTable {
 public:
  // Reads the cells of one column, which must agree on their decimal mark.
  class NumberReader {
   public:
    NumberReader(const CsvTable& table, std::string column)
        : table_(&table), column_(std::move(column)) {}

    absl::StatusOr<double> Read(const std::string& cell, size_t row);

   private:
    const CsvTable* table_;
    std::string column_;
    bool has_comma_ = false, has_point_ = false;
  };

  // Two names are the same if it makes the same of them.
  using Spelling = std::string (*)(const std::string&);

  // The header is the first row that names `column`, so a title may precede it.
  // `text` must outlive the table. An error names the line, where there is one.
  static absl::StatusOr<CsvTable> Parse(
      std::string_view text, const std::string& column,
      Spelling spelling = [](const std::string& name) { return name; });

  const std::vector<std::string>& header() const { return header_; }
  // The column called "t", or "time" in any case, perhaps with a unit.
  std::optional<std::string> TimeColumn() const;
  // One finite number for each row, of which there is at least one.
  absl::StatusOr<std::vector<double>> Numbers(const std::string& column) const;
  size_t rows() const { return rows_.size(); }
  // As many as the header has.
  absl::StatusOr<std::vector<std::string>> Cells(size_t row) const;
  int Line(size_t row) const { return rows_[row].line; }

 private:
  struct Row {
    int line;
    std::string_view text;
  };

  char separator_ = ',';
  std::vector<std::string> header_;
  std::vector<Row> rows_;
};

}  // namespace nlq
