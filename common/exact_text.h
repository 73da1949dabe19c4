#pragma once

#include <array>
#include <charconv>
#include <string>

namespace nlq {

// The shortest decimal that reads back as exactly `number`.
template <typename Number>
std::string ExactText(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

}  // namespace nlq
