// Reads typed values out of a document. Every error gives the line, the key and
// what was expected.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/file/document.h"

namespace nlq {

// The names that a number may be written in. One without a value differs
// between episodes, and is here to be refused as such.
using Constants = std::map<std::string, std::optional<double>>;

// A value and the key that it stands under. The document must outlive it.
class Field {
 public:
  enum class Sign : uint8_t { kAny, kNonNegative, kPositive };

  // With `constants`, which must outlive it too, any number in the value may be
  // an expression in them.
  Field(const Value& value, std::string key,
        const Constants* constants = nullptr)
      : value_(&value), key_(std::move(key)), constants_(constants) {}

  const std::string& key() const { return key_; }
  int line() const { return value_->line; }
  bool IsList() const { return value_->kind == Value::Kind::kList; }
  bool IsMap() const { return value_->kind == Value::Kind::kMap; }
  bool IsNull() const;
  // Whether it is a list of lists.
  bool IsNested() const;
  const Value& value() const { return *value_; }
  const Constants* constants() const { return constants_; }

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
  // The same, with each entry as `read` gives it.
  absl::StatusOr<std::vector<double>> Matrix(
      int rows, int columns,
      absl::FunctionRef<absl::StatusOr<double>(const Field&)> read) const;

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
  absl::StatusOr<double> Evaluate() const;

  const Value* value_;
  std::string key_;
  const Constants* constants_;
};

}  // namespace nlq
