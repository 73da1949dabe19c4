#include "client/synthesise/on_basis.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

namespace nlq {

Policy OnBasis(const Policy& policy, const std::vector<std::string>& basis,
               int n) {
  const auto unspaced = [](const std::string& term) {
    return absl::StrReplaceAll(term, {{" ", ""}});
  };
  const size_t before = n + policy.basis.size();
  const size_t after = n + basis.size();
  const size_t rows = policy.gains.size() / before;
  Policy moved{basis, std::vector<double>(rows * after), policy.memory};
  for (size_t from = 0; from < before; ++from) {
    size_t to = from;
    if (std::cmp_greater_equal(from, n)) {
      const std::string term = unspaced(policy.basis[from - n]);
      to = n + (std::ranges::find(basis, term, unspaced) - basis.begin());
    }
    for (size_t row = 0; row < rows && to < after; ++row) {
      moved.gains[row * after + to] += policy.gains[row * before + from];
    }
  }
  return moved;
}

}  // namespace nlq
