#include "common/file/field.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "common/expression.h"
#include "common/text.h"

namespace nlq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Decimal only. YAML spells infinity ".inf", and JSON writers "Infinity".
std::optional<double> ToNumber(const std::string& text) {
  double number = 0;
  if (text.find_first_of("xX") == std::string::npos &&
      absl::SimpleAtod(text, &number)) {
    return number;
  }
  const std::string word = absl::AsciiStrToLower(text);
  if (word == ".inf" || word == "+.inf") return kInfinity;
  if (word == "-.inf") return -kInfinity;
  return std::nullopt;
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
  if (ToNumber(text.substr(0, text.find_first_of(" \t;")))) {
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
  for (const Value& item : value_->items()) items.emplace_back(item, key_);
  return items;
}

absl::Status Field::Expected(const std::string& what) const {
  constexpr size_t kLongestQuote = 60;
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

absl::StatusOr<std::vector<std::string>> Field::Names() const {
  NLQ_ASSIGN_OR_RETURN(std::vector<std::string> names, Texts());
  if (names.empty()) return Expected("at least one name");
  NLQ_RETURN_IF_ERROR(Blame(ValidateNames(names)));
  return names;
}

absl::StatusOr<bool> Field::Boolean() const {
  bool value = false;
  if (!absl::SimpleAtob(value_->text, &value)) return Expected("true or false");
  return value;
}

absl::StatusOr<double> Field::Number(Sign sign) const {
  const std::optional<double> number = ToNumber(value_->text);
  if (!number) return Expected("a number");
  if (!std::isfinite(*number)) return Expected("a finite number");
  if (sign == Sign::kPositive && *number <= 0) {
    return Expected("a number above 0");
  }
  if (sign == Sign::kNonNegative && *number < 0) {
    return Expected("a number that is 0 or more");
  }
  return *number;
}

absl::StatusOr<int> Field::WholeNumber(int least, int most) const {
  const std::optional<double> number = ToNumber(value_->text);
  if (!number || *number != std::trunc(*number) || *number < least ||
      *number > most) {
    return Expected(absl::StrCat("a whole number from ", least, " to ", most));
  }
  return static_cast<int>(*number);
}

absl::Status Field::ExpectCount(int size) const {
  if (!IsList() || Count() == size || Count() == 1) return absl::OkStatus();
  return Error("expected one number or a list of ", size, ", got a list of ",
               Count(), Count() > size ? "; is there a decimal comma?" : "");
}

absl::StatusOr<std::vector<double>> Field::Numbers(int size, Sign sign) const {
  NLQ_RETURN_IF_ERROR(ExpectCount(size));
  if (IsNull()) return Expected("a number");
  std::vector<double> numbers;
  for (const Field& item : Items()) {
    // A column vector is written [[1], [2]].
    const Field entry = item.Count() == 1 ? item.Items()[0] : item;
    NLQ_ASSIGN_OR_RETURN(numbers.emplace_back(), entry.Number(sign));
  }
  numbers.resize(size, double{numbers[0]});
  return numbers;
}

absl::StatusOr<std::vector<double>> Field::Matrix(int rows, int columns) const {
  const std::string shape = absl::StrCat("a ", rows, " x ", columns, " matrix");
  std::vector<double> matrix;
  const auto append = [&](const Field& row) -> absl::Status {
    for (const Field& item : row.Items()) {
      NLQ_ASSIGN_OR_RETURN(matrix.emplace_back(), item.Number());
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

absl::StatusOr<std::vector<double>> Field::Side(int size, double open) const {
  NLQ_RETURN_IF_ERROR(ExpectCount(size));
  std::vector<double> side;
  for (const Field& item : Items()) {
    if (item.IsNull() || ToNumber(item.value_->text) == open) {
      side.push_back(open);
    } else {
      NLQ_ASSIGN_OR_RETURN(side.emplace_back(), item.Number());
    }
  }
  side.resize(size, side.empty() ? open : side[0]);
  return side;
}

absl::StatusOr<Bounds> Field::Limits(int size) const {
  Bounds bounds = Bounds::Unlimited(size);
  if (IsMap()) {
    NLQ_ASSIGN_OR_RETURN(const Section sides,
                         Section::Open(*this, {"min", "max"}));
    if (const auto min = sides.Find("min")) {
      NLQ_ASSIGN_OR_RETURN(bounds.min, min->Side(size, -kInfinity));
    }
    if (const auto max = sides.Find("max")) {
      NLQ_ASSIGN_OR_RETURN(bounds.max, max->Side(size, kInfinity));
    }
  } else {
    const absl::StatusOr<std::vector<double>> max = Side(size, kInfinity);
    if (!max.ok() && Count() != 2) return max.status();
    if (!max.ok() || std::ranges::min(*max) < 0) {
      return Expected(absl::StrCat("L for -L to L (one number or ", size,
                                   "), or a range as {min: -1, max: 2}"));
    }
    bounds.max = *max;
    std::ranges::transform(*max, bounds.min.begin(), std::negate());
  }
  for (int i = 0; i < size; ++i) {
    if (bounds.min[i] <= bounds.max[i]) continue;
    return Error("expected min <= max, got ", bounds.min[i], " and ",
                 bounds.max[i]);
  }
  return bounds;
}

absl::StatusOr<Section> Section::Open(const Field& field) {
  if (!field.IsMap()) return field.Expected("keys and values, as in 'key: 1'");
  Section section(field);
  std::map<std::string, int> lines;
  const std::span<const Value> items = field.value().items();
  for (size_t i = 0; i < items.size(); i += 2) {
    const Field key(items[i], field.key());
    NLQ_ASSIGN_OR_RETURN(const std::string name, key.Text());
    if (const auto [first, is_new] = lines.emplace(name, key.line()); !is_new) {
      return key.Error("duplicate key '", name, "', first given on line ",
                       first->second);
    }
    const std::string path =
        field.key().empty() ? name : absl::StrCat(field.key(), ".", name);
    section.entries_.push_back({name, Field(items[i + 1], path), key.line()});
  }
  return section;
}

absl::StatusOr<Section> Section::Open(const Field& field,
                                      const std::vector<std::string>& keys) {
  NLQ_ASSIGN_OR_RETURN(Section section, Open(field));
  for (const Entry& entry : section.entries_) {
    if (std::ranges::count(keys, entry.name) > 0) continue;
    std::string hint = Suggestion(entry.name, keys);
    if (ToNumber(entry.name)) {
      hint = "; is there a decimal comma, or a list without its brackets?";
    } else if (hint.empty()) {
      hint = absl::StrCat("; expected one of ", absl::StrJoin(keys, ", "));
    }
    const Value place{.line = entry.line};
    return Field(place, field.key())
        .Error("unknown key '", entry.name, "'", hint);
  }
  return section;
}

std::optional<Field> Section::Find(const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) return std::nullopt;
  return found->field;
}

absl::StatusOr<Field> Section::Require(const std::string& name) const {
  if (std::optional<Field> field = Find(name)) return *std::move(field);
  return field_.Error("the key '", name, "' is missing");
}

}  // namespace nlq
