// A refusal that is no fault of the request: others hold what it needs, and it
// may be tried again.
#pragma once

#include <absl/strings/match.h>

#include "common/status.h"

namespace nlq {

inline constexpr char kBusyPrefix[] = "busy: ";

template <typename... Pieces>
absl::Status Busy(const Pieces&... pieces) {
  return PastLimit(kBusyPrefix, pieces...);
}

inline bool IsBusy(const absl::Status& status) {
  // The others are gRPC's own, for a server out of buffers or of threads.
  return absl::IsResourceExhausted(status) &&
         (absl::StartsWith(status.message(), kBusyPrefix) ||
          absl::StrContains(status.message(), "RST_STREAM") ||
          absl::StrContains(status.message(), "Threadpool Exhausted"));
}

}  // namespace nlq
