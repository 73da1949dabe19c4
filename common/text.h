#pragma once

#include <span>
#include <string>

namespace nlq {

// `text` with control characters and broken UTF-8 escaped. Whatever a plant or
// a client supplied goes through this on its way to a terminal or a log.
std::string Printable(const std::string& text);

// "; did you mean 'x'?" for the candidate that `word` nearly spells, or "".
std::string Suggestion(const std::string& word,
                       std::span<const std::string> candidates);

}  // namespace nlq
