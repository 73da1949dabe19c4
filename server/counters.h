// Each use of randomness at each time of an episode has a counter of its own.
#pragma once

#include <cstdint>

namespace nlq {

enum class Purpose : uint8_t {
  kStart,
  kProcess,
  kMeasurement,
  kSteps,
  kDrifts,
};

// Purposes go in threes, so that a new one leaves the others' numbers alone.
inline uint64_t Counter(int time, Purpose purpose) {
  const auto index = static_cast<uint64_t>(purpose);
  return (index / 3 << 32) + static_cast<uint64_t>(time) * 3 + index % 3;
}

}  // namespace nlq
