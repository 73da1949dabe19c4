#pragma once

#include <string>

#include "common/status.h"

namespace nlq {

// The `text` of a plant file with the keys in `overrides` ("R: 2, Q: [1, 5]")
// in place of its own. A null removes a key. Named quantities are replaced one
// by one. Whatever stays keeps its line, for the sake of error messages.
absl::StatusOr<std::string> WithOverrides(const std::string& text,
                                          const std::string& overrides);

}  // namespace nlq
