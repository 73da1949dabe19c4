#pragma once

#include <cstdlib>
#include <iostream>

#include "common/status.h"

namespace nlq {

// libFuzzer keeps an input that aborts.
inline void Require(bool holds, const absl::Status& detail = {}) {
  if (holds) return;
  std::cerr << "a property is broken: " << detail << '\n';
  std::abort();
}

inline void RequireOk(const absl::Status& status) {
  Require(status.ok(), status);
}

// The error must be the user's, and start with where it is.
inline void RequirePlaced(const absl::Status& error, const char* place) {
  Require(absl::IsInvalidArgument(error) && error.message().find(place) == 0,
          error);
}

}  // namespace nlq
