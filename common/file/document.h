// YAML, and so JSON, as a tree that remembers its lines. Scalars stay text: the
// key decides what they mean, so a state may be called `y` or `on`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"

namespace nlq {

inline constexpr size_t kMaxFileBytes = 64 << 20;
inline constexpr int kMaxNesting = 16;
inline constexpr int kMaxTagDirectives = 100;
// With every alias written out.
inline constexpr size_t kMaxDocumentValues = 5'000'000;

struct Value {
  enum class Kind : uint8_t { kScalar, kList, kMap };

  Kind kind = Kind::kScalar;
  bool quoted = false;
  int line = 1;
  std::string text;
  // A map's keys and values alternate. Aliases share them.
  std::shared_ptr<const std::vector<Value>> children;

  std::span<const Value> items() const {
    return children ? std::span(*children) : std::span<const Value>();
  }
};

// The one document in `text`. An error starts with the line.
absl::StatusOr<Value> ParseDocument(const std::string& text);

}  // namespace nlq
