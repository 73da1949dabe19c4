// Reads typed values out of a document. Every error gives the line, the key and
// what was expected.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/description.h"
#include "common/file/document.h"

namespace nlq {

// A value and the key that it stands under. The document must outlive it.
class Field {
 public:
  enum class Sign : uint8_t { kAny, kNonNegative, kPositive };

  Field(const Value& value, std::string key)
      : value_(&value), key_(std::move(key)) {}

  const std::string& key() const { return key_; }
  int line() const { return value_->line; }
  bool IsList() const { return value_->kind == Value::Kind::kList; }
  bool IsMap() const { return value_->kind == Value::Kind::kMap; }
  bool IsNull() const;
  // Whether it is a list of lists.
  bool IsNested() const;
  const Value& value() const { return *value_; }

  // A list's items; otherwise the value itself, or nothing for null.
  std::vector<Field> Items() const;
  int Count() const;

  absl::StatusOr<std::string> Text() const;
  absl::StatusOr<std::vector<std::string>> Texts() const;
  absl::StatusOr<std::vector<std::string>> Names() const;
  absl::StatusOr<bool> Boolean() const;
  absl::StatusOr<double> Number(Sign sign = Sign::kAny) const;
  absl::StatusOr<int> WholeNumber(int least, int most) const;
  // `size` numbers, or one that stands for all.
  absl::StatusOr<std::vector<double>> Numbers(int size,
                                              Sign sign = Sign::kAny) const;
  // Row by row. A single row or column may be flat, and a 1 x 1 a bare number.
  absl::StatusOr<std::vector<double>> Matrix(int rows, int columns) const;
  // L for -L to L, or {min, max}. Null or an infinity leaves a side open.
  absl::StatusOr<Bounds> Limits(int size) const;

  template <typename... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return BadInput("line ", line(), ": ", key_, key_.empty() ? "" : ": ",
                    pieces...);
  }
  // "expected `what`, got" this value.
  absl::Status Expected(const std::string& what) const;
  // `status`, placed at this field if it is an error.
  absl::Status Blame(const absl::Status& status) const {
    return status.ok() ? status : Error(status.message());
  }

 private:
  absl::StatusOr<std::vector<double>> Side(int size, double open) const;
  absl::Status ExpectCount(int size) const;

  const Value* value_;
  std::string key_;
};

// A map with no key twice.
class Section {
 public:
  static absl::StatusOr<Section> Open(const Field& field);
  // Also refuses any other key, with a suggestion.
  static absl::StatusOr<Section> Open(const Field& field,
                                      const std::vector<std::string>& keys);

  struct Entry {
    std::string name;
    Field field;
    int line;  // Of the key.
  };
  const std::vector<Entry>& entries() const { return entries_; }

  std::optional<Field> Find(const std::string& name) const;
  absl::StatusOr<Field> Require(const std::string& name) const;
  const Field& field() const { return field_; }

 private:
  explicit Section(Field field) : field_(std::move(field)) {}

  Field field_;
  std::vector<Entry> entries_;
};

}  // namespace nlq
