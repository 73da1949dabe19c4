// Error handling. kInvalidArgument means bad usage or input, and makes a
// program exit 2; any other error makes it exit 1.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <utility>

#define NLQ_RETURN_IF_ERROR(expression)                             \
  do {                                                              \
    if (absl::Status nlq_status = (expression); !nlq_status.ok()) { \
      return nlq_status;                                            \
    }                                                               \
  } while (false)

#define NLQ_PASTE(a, b) a##b
#define NLQ_UNIQUE(line) NLQ_PASTE(nlq_result_, line)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define NLQ_ASSIGN_OR_RETURN(target, expression) \
  auto NLQ_UNIQUE(__LINE__) = (expression);      \
  if (!NLQ_UNIQUE(__LINE__).ok()) {              \
    return NLQ_UNIQUE(__LINE__).status();        \
  }                                              \
  target = *std::move(NLQ_UNIQUE(__LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace nlq {

template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status Failure(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status PastLimit(const Pieces&... pieces) {
  return absl::ResourceExhaustedError(absl::StrCat(pieces...));
}

// `status`, with where it arose put before its message.
inline absl::Status Within(absl::string_view place,
                           const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

}  // namespace nlq
