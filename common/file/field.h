// Reads typed values out of a document. Every error gives the line, the key and
// what was expected.
#pragma once

#include <optional>
#include <string>
#include <vector>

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
  // The `size` entries of a row or a column, or of one that stands for all.
  absl::StatusOr<std::vector<Field>> Entries(int size) const;

  absl::StatusOr<std::string> Text() const;
  absl::StatusOr<std::vector<std::string>> Texts() const;
  absl::StatusOr<bool> Boolean() const;
  std::optional<double> AsNumber() const;  // It may be infinite, or NaN.
  absl::StatusOr<double> Number(Sign sign = Sign::kAny) const;
  absl::StatusOr<int> WholeNumber(int least, int most) const;
  // Of Entries(size).
  absl::StatusOr<std::vector<double>> Numbers(int size,
                                              Sign sign = Sign::kAny) const;
  // Row by row. A single row or column may be flat, and a 1 x 1 a bare number.
  absl::StatusOr<std::vector<double>> Matrix(int rows, int columns) const;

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
  const Value* value_;
  std::string key_;
};

}  // namespace nlq
