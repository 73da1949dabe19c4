// Sizes past which input is refused. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace nlq {

inline constexpr int kMaxStates = 1024;
inline constexpr int kMaxActions = 1024;
inline constexpr int kMaxBasisTerms = 4096;
inline constexpr int kMaxMemory = 1024;  // Its terms are limited like a basis.
inline constexpr int kMaxHorizon = 10'000'000;
inline constexpr int kMaxEpisodesPerCall = 65'536;
inline constexpr size_t kMaxExpressionBytes = 256 << 10;
inline constexpr size_t kMaxBasisBytes = 256 << 10;  // All terms together.
inline constexpr int kMaxExpressionDepth = 200;
inline constexpr size_t kMaxNameBytes = 200;

// gRPC's default, and the part of it that a message's arrays may fill.
inline constexpr size_t kMaxMessageBytes = 4 << 20;
inline constexpr size_t kMaxArrayBytes = kMaxMessageBytes - 2 * kMaxBasisBytes;

inline constexpr size_t kMaxTokenBytes = 4096;
inline constexpr size_t kMaxPemBytes = 4 << 20;

// A state larger than this has diverged.
inline constexpr double kDivergedState = 1e12;

}  // namespace nlq
