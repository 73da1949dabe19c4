#include "server/file/overrides.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/file/section.h"

namespace nlq {
namespace {

bool HoldsNamedQuantities(const std::string& key) {
  static const std::set<std::string> kKeys = {"parameters", "definitions",
                                              "signals", "reset_options"};
  return kKeys.contains(key);
}

absl::StatusOr<Value> Merge(Value map, const Field& overrides, bool is_file) {
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(overrides));
  std::vector<Value> items(map.items().begin(), map.items().end());
  for (const auto& [name, field, line] : section.entries()) {
    auto key = items.begin();
    while (key != items.end() && key->text != name) key += 2;
    if (key == items.end()) key = items.insert(key, 2, {.text = name});
    Value& value = key[1];
    if (is_file && field.IsNull()) {
      items.erase(key, key + 2);
    } else if (is_file && HoldsNamedQuantities(name) && field.IsMap() &&
               value.kind == Value::Kind::kMap) {
      NLQ_ASSIGN_OR_RETURN(value, Merge(value, field, false));
    } else {
      value = field.value();
    }
  }
  map.children = std::make_shared<std::vector<Value>>(std::move(items));
  return map;
}

// Appends `value` in YAML's flow style to a text that has reached `line`.
void Write(const Value& value, int& line, std::string& text) {
  for (; line < value.line; ++line) text += '\n';
  if (value.kind == Value::Kind::kScalar) {
    const bool plain = !value.quoted && value.text.find_first_of(",:?[]{}\n") ==
                                            std::string::npos;
    text += plain ? value.text : nlohmann::json(value.text).dump();
    return;
  }
  const bool is_map = value.kind == Value::Kind::kMap;
  text += is_map ? "{ " : "[ ";
  const std::span<const Value> items = value.items();
  for (size_t i = 0; i < items.size(); ++i) {
    Write(items[i], line, text);
    text += is_map && i % 2 == 0 ? ": " : ", ";
  }
  text += is_map ? '}' : ']';
}

}  // namespace

absl::StatusOr<std::string> WithOverrides(const std::string& text,
                                          const std::string& overrides) {
  const absl::StatusOr<Value> document = ParseDocument(text);
  // The reader of plant files says best what is wrong with such a one.
  if (!document.ok() || document->kind != Value::Kind::kMap) return text;
  NLQ_ASSIGN_OR_RETURN(const Value keys, ParseDocument("{" + overrides + "}"));
  NLQ_ASSIGN_OR_RETURN(const Value merged,
                       Merge(*document, Field(keys, ""), true));
  std::string result;
  int line = 1;
  Write(merged, line, result);
  return result;
}

}  // namespace nlq
