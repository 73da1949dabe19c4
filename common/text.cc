#include "common/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace nlq {
namespace {

size_t MatchLength(std::string_view text, const RE2& pattern) {
  re2::StringPiece rest(text.data(), text.size());
  RE2::Consume(&rest, pattern);
  return text.size() - rest.size();
}

// Levenshtein's, ignoring case.
size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same =
          absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]);
      const size_t best =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(const std::string& text) {
  // Not controls, nor the marks that reorder or break a line, nor surrogates.
  static const LazyRE2 kShown = {
      R"([ -~\x{A0}-\x{2027}\x{202F}-\x{2065}\x{206A}-\x{D7FF})"
      R"(\x{E000}-\x{10FFFE}]+)"};
  std::string printable;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = MatchLength(rest, *kShown);
    if (length > 0) {
      printable += rest.substr(0, length);
    } else {
      absl::StrAppend(
          &printable, "\\x",
          absl::Hex(static_cast<unsigned char>(rest[0]), absl::kZeroPad2));
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

size_t NameLength(std::string_view text) {
  static const LazyRE2 kName = {R"([\pL_][\pL\pM\p{Nd}_₀-₉]*)"};
  return MatchLength(text, *kName);
}

std::string Suggestion(const std::string& word,
                       std::span<const std::string> candidates) {
  constexpr size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return "";
  const std::string* nearest = nullptr;
  size_t least = (word.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    if (const size_t distance = EditDistance(word, candidate);
        distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? ""
                            : absl::StrCat("; did you mean '", *nearest, "'?");
}

}  // namespace nlq
