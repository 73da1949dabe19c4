#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/file/field.h"

namespace nlq {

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
