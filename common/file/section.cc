#include "common/file/section.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "common/text.h"

namespace nlq {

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
    section.entries_.push_back(
        {name, Field(items[i + 1], path, field.constants()), key.line()});
  }
  return section;
}

absl::StatusOr<Section> Section::Open(const Field& field,
                                      const std::vector<std::string>& keys) {
  NLQ_ASSIGN_OR_RETURN(Section section, Open(field));
  for (const Entry& entry : section.entries_) {
    if (std::ranges::contains(keys, entry.name)) continue;
    std::string hint = Suggestion(entry.name, keys);
    const Value place{.line = entry.line, .text = entry.name};
    const Field key(place, field.key());
    if (key.AsNumber()) {
      hint = "; is there a decimal comma, or a list without its brackets?";
    } else if (hint.empty()) {
      hint = absl::StrCat("; expected one of ", absl::StrJoin(keys, ", "));
    }
    return key.Error("unknown key '", entry.name, "'", hint);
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
