// Counter-based random numbers (Threefry). A value depends on its seed and
// position alone, so no generator has a state to share or to save.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nlq {

// An independent seed for each (seed, a, b).
uint64_t DeriveSeed(uint64_t seed, uint64_t a, uint64_t b = 0);

// DeriveSeed(seed, e) for the `count` episodes e from `first`.
std::vector<uint64_t> EpisodeSeeds(uint64_t seed, int64_t first, int count);

// Standard normal, and uniform on (-1, 1). A longer span extends a shorter one.
// The two share their bits, so give them different seeds.
void FillNormal(uint64_t seed, std::span<double> values);
void FillUniform(uint64_t seed, std::span<double> values);

}  // namespace nlq
