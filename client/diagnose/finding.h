#pragma once

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// Ordered so that the worse of two compares greater. kMeasured is for what the
// paper sets no condition on.
enum class Judgement : uint8_t { kMeasured, kHolds, kUnclear, kFails };

// One of the paper's conditions, in words and in numbers.
struct Finding {
  using Value = std::variant<bool, double, std::vector<double>, Matrix>;

  const char* key;
  const char* title;
  Judgement verdict = Judgement::kHolds;
  std::string text;  // It may hold a plant's names, unescaped.
  std::vector<std::pair<const char*, Value>> values;

  // Adds a sentence.
  template <typename... Arguments>
  void Say(const absl::FormatSpec<Arguments...>& format,
           const Arguments&... arguments) {
    if (!text.empty()) text += ' ';
    absl::StrAppendFormat(&text, format, arguments...);
  }
  void AtBest(Judgement best) { verdict = std::max(verdict, best); }
};

}  // namespace nlq
