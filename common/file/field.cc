#include "common/file/field.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "common/expression.h"
#include "common/text.h"

namespace nlq {
namespace {

// Decimal only. YAML spells infinity ".inf", and JSON writers "Infinity".
std::optional<double> ToNumber(const std::string& text) {
  double number = 0;
  if (text.find_first_of("xX") == std::string::npos &&
      absl::SimpleAtod(text, &number)) {
    return number;
  }
  const std::string word = absl::AsciiStrToLower(text);
  if (word == ".inf" || word == "+.inf") return HUGE_VAL;
  if (word == "-.inf") return -HUGE_VAL;
  return std::nullopt;
}

// As in MATLAB's [1 -2], which must not be taken for a difference.
bool IsRowOfNumbers(const std::string& text) {
  const std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar(" \t;"), absl::SkipEmpty());
  return words.size() > 1 && ToNumber(words[0]) && ToNumber(words[1]);
}

const char* NumberHint(const std::string& text) {
  if (ToNumber(text)) return "";
  if (ToNumber(absl::StrReplaceAll(text, {{",", "."}}))) {
    return "; a decimal comma or a thousands separator is ambiguous: write "
           "0.5 or 1000, and a list as [0, 5]";
  }
  if (ToNumber(absl::StrReplaceAll(text, {{"−", "-"}, {"–", "-"}}))) {
    return "; the minus sign must be a plain '-'";
  }
  if (IsRowOfNumbers(text)) {
    return "; separate numbers with commas and rows with brackets, as in "
           "[[1, 0], [0, 1]]";
  }
  return "";
}

}  // namespace

bool Field::IsNull() const {
  const std::string& text = value_->text;
  return value_->kind == Value::Kind::kScalar && !value_->quoted &&
         (text.empty() || text == "~" || text == "null");
}

bool Field::IsNested() const {
  return IsList() &&
         std::ranges::any_of(value_->items(), [](const Value& item) {
           return item.kind == Value::Kind::kList;
         });
}

int Field::Count() const {
  if (IsList()) return static_cast<int>(value_->items().size());
  return IsNull() ? 0 : 1;
}

std::vector<Field> Field::Items() const {
  if (!IsList()) return std::vector(Count(), *this);
  std::vector<Field> items;
  items.reserve(Count());
  for (const Value& item : value_->items())
    items.emplace_back(item, key_, constants_);
  return items;
}

absl::Status Field::Expected(const std::string& what) const {
  if (IsMap()) return Error("expected ", what, ", got keys and values");
  if (IsList()) return Error("expected ", what, ", got a list of ", Count());
  if (IsNull()) return Error("expected ", what, ", got nothing");
  return Error("expected ", what, ", got '",
               value_->text.substr(0, kLongestQuote), "'",
               NumberHint(value_->text));
}

absl::StatusOr<std::string> Field::Text() const {
  if (IsList() || IsMap() || (value_->text.empty() && !value_->quoted)) {
    return Expected("text");
  }
  return value_->text;
}

absl::StatusOr<std::vector<std::string>> Field::Texts() const {
  std::vector<std::string> texts;
  for (const Field& item : Items()) {
    NLQ_ASSIGN_OR_RETURN(texts.emplace_back(), item.Text());
  }
  return texts;
}

absl::StatusOr<bool> Field::Boolean() const {
  bool value = false;
  if (!absl::SimpleAtob(value_->text, &value)) return Expected("true or false");
  return value;
}

absl::StatusOr<double> Field::Evaluate() const {
  const std::string& text = value_->text;
  if (const std::optional<double> number = ToNumber(text)) return *number;
  if (constants_ == nullptr || text.empty() || IsNull() ||
      *NumberHint(text) != '\0') {
    return Expected("a number");
  }
  const auto refuse = [&](const auto&... cause) {
    return BadInput(Expected("a number").message(), "; ", cause...);
  };
  Graph graph;
  Scope scope;
  for (const std::string& name : NamesIn(text)) {
    const auto found = constants_->find(name);
    if (found == constants_->end()) continue;
    if (!found->second) return refuse("'", name, "' differs between episodes");
    scope[name] = graph.Constant(*found->second);
  }
  const absl::StatusOr<Node> node = ParseExpression(text, scope, graph);
  if (node.ok()) return graph.ConstantValue(*node).value_or(NAN);
  // Once more with other names in scope, so that the error can suggest one.
  constexpr size_t kMostCandidates = 100;
  for (const auto& [name, value] : *constants_) {
    if (scope.size() >= kMostCandidates) break;
    scope.emplace(name, graph.Constant(0));
  }
  return refuse(ParseExpression(text, scope, graph).status().message());
}

std::optional<double> Field::AsNumber() const {
  const absl::StatusOr<double> number = Evaluate();
  return number.ok() ? std::optional(*number) : std::nullopt;
}

absl::StatusOr<double> Field::Number(Sign sign) const {
  absl::StatusOr<double> number = Evaluate();
  if (!number.ok()) return number;
  if (!std::isfinite(*number)) return Expected("a finite number");
  if (sign == Sign::kPositive && *number <= 0) {
    return Expected("a number above 0");
  }
  if (sign == Sign::kNonNegative && *number < 0) {
    return Expected("a number that is 0 or more");
  }
  return number;
}

absl::StatusOr<int> Field::WholeNumber(int least, int most) const {
  const std::optional<double> number = AsNumber();
  // A quotient such as 0.3/0.1 is whole but for rounding.
  const double whole = std::round(number.value_or(NAN));
  if (!number || !(std::abs(*number - whole) <= 1e-14 * std::abs(whole)) ||
      whole < least || whole > most) {
    return Expected(absl::StrCat("a whole number from ", least, " to ", most));
  }
  return static_cast<int>(whole);
}

absl::StatusOr<std::vector<Field>> Field::Entries(int size) const {
  // A row vector is written [[1, 2]], and a column [[1], [2]].
  const Field row = Count() == 1 ? Items()[0] : *this;
  if (row.IsList() && row.Count() != size && row.Count() != 1) {
    return Error("expected one number or a list of ", size, ", got a list of ",
                 row.Count(),
                 row.Count() > size ? "; is there a decimal comma?" : "");
  }
  std::vector<Field> entries = row.Items();
  for (Field& entry : entries) {
    if (entry.Count() == 1) entry = entry.Items()[0];
  }
  entries.resize(size, entries.empty() ? row : Field(entries[0]));
  return entries;
}

absl::StatusOr<std::vector<double>> Field::Numbers(int size, Sign sign) const {
  NLQ_ASSIGN_OR_RETURN(const std::vector<Field> entries, Entries(size));
  std::vector<double> numbers;
  for (const Field& entry : entries) {
    NLQ_ASSIGN_OR_RETURN(numbers.emplace_back(), entry.Number(sign));
  }
  return numbers;
}

absl::StatusOr<std::vector<double>> Field::Matrix(int rows, int columns) const {
  return Matrix(rows, columns, [](const Field& item) { return item.Number(); });
}

absl::StatusOr<std::vector<double>> Field::Matrix(
    int rows, int columns,
    absl::FunctionRef<absl::StatusOr<double>(const Field&)> read) const {
  const std::string shape = absl::StrCat("a ", rows, " x ", columns, " matrix");
  std::vector<double> matrix;
  const auto append = [&](const Field& row) -> absl::Status {
    for (const Field& item : row.Items()) {
      NLQ_ASSIGN_OR_RETURN(matrix.emplace_back(), read(item));
    }
    return absl::OkStatus();
  };
  if (!IsNested()) {
    NLQ_RETURN_IF_ERROR(append(*this));
    if (std::min(rows, columns) > 1 || Count() != rows * columns) {
      return Expected(shape);
    }
    return matrix;
  }
  if (Count() != rows) {
    return Error("expected ", shape, ", got ", Count(), " rows");
  }
  int number = 0;
  for (const Field& row : Items()) {
    ++number;
    NLQ_RETURN_IF_ERROR(append(row));
    if (row.Count() != columns) {
      return row.Error("expected ", shape, ", but row ", number, " has ",
                       row.Count(), row.Count() == 1 ? " entry" : " entries",
                       row.Count() > columns ? "; is there a decimal comma?"
                                             : "; the rows may not be ragged");
    }
  }
  return matrix;
}

}  // namespace nlq
