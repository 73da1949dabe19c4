#pragma once

#include <cstddef>
#include <vector>

namespace nlq {

// The lists, one after another.
template <typename Value, typename... Lists>
std::vector<Value> Join(std::vector<Value> first,
                        const std::vector<Value>& second,
                        const Lists&... rest) {
  first.append_range(second);
  (first.append_range(rest), ...);
  return first;
}

template <typename Value>
std::vector<Value> Slice(const std::vector<Value>& list, ptrdiff_t first,
                         ptrdiff_t count) {
  return {list.begin() + first, list.begin() + first + count};
}

}  // namespace nlq
