#pragma once

#include <span>
#include <string>
#include <string_view>

namespace nlq {

// How much of a bad value an error repeats.
inline constexpr size_t kLongestQuote = 80;

// `text` with control characters and broken UTF-8 escaped. Whatever a plant or
// a client supplied goes through this on its way to a terminal or a log.
std::string Printable(const std::string& text);

// How many bytes at the start of `text` form a name: letters of any script,
// digits and underscores, with no digit first.
size_t NameLength(std::string_view text);

// "; did you mean 'x'?" for the candidate that `word` nearly spells, or "".
std::string Suggestion(const std::string& word,
                       std::span<const std::string> candidates);

}  // namespace nlq
