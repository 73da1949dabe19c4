#include "client/check/transcript.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

namespace nlq {

absl::Status ExpectClose(const char* what, std::span<const double> expected,
                         std::span<const double> got, size_t width) {
  constexpr double kRounding = 2e-6;
  NLQ_RETURN_IF_ERROR(ExpectSize(what, expected.size(), got.size()));
  std::vector<double> scale(width);
  for (size_t i = 0; i < expected.size(); ++i) {
    scale[i % width] = std::max(scale[i % width], std::abs(expected[i]));
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(got[i] - expected[i]) <= kRounding * scale[i % width]) {
      continue;
    }
    return Failure(absl::StrFormat("%s[%d] at step %d was %.9g, not %.9g", what,
                                   i % width, i / width, got[i], expected[i]));
  }
  return absl::OkStatus();
}

absl::Status ExpectSameEpisode(const Transcript& expected,
                               const Transcript& got, size_t n) {
  if (expected.ending != got.ending ||
      expected.costs.size() != got.costs.size()) {
    return Failure("the episode ended as ", Name(got.ending), " after ",
                   got.costs.size(), " steps, not as ", Name(expected.ending),
                   " after ", expected.costs.size());
  }
  NLQ_RETURN_IF_ERROR(ExpectClose("state", expected.states, got.states, n));
  return ExpectClose("cost", expected.costs, got.costs, 1);
}

}  // namespace nlq
