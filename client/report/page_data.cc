#include "client/report/page_data.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.h"

namespace nlq {

std::string Shortened(const std::string& text, size_t limit) {
  return Printable(text.size() > limit ? text.substr(0, limit) + "…" : text);
}

double Rounded(double value, int digits) {
  return std::strtod(absl::StrFormat("%.*g", digits, value).c_str(), nullptr);
}

int StrideFor(size_t steps, int points) {
  return static_cast<int>(steps) /
             std::clamp(points, kFewestPoints, kMostPoints) +
         1;
}

std::vector<double> Thinned(const std::vector<double>& values, int stride) {
  std::vector<double> kept;
  for (auto first = values.begin(); first != values.end();) {
    const auto last = first + std::min<ptrdiff_t>(ptrdiff_t{2} * stride,
                                                  values.end() - first);
    const auto [least, greatest] = std::minmax_element(first, last);
    kept.push_back(Rounded(*std::min(least, greatest)));
    if (last - first > 1) kept.push_back(Rounded(*std::max(least, greatest)));
    first = last;
  }
  return kept;
}

}  // namespace nlq
