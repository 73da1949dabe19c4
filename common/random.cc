#include "common/random.h"

#include <Random123/threefry.h>

#include <algorithm>
#include <cstring>

#include "common/compute/kernels.h"

namespace nlq {
namespace {

// Stream 0 belongs to a plant's episodes, and 1 to kLanes to Fill.
constexpr uint64_t kDerivingStream = ~uint64_t{0};

void Fill(Variate variate, uint64_t seed, std::span<double> values) {
  LaneKeys keys;
  for (int lane = 0; lane < kLanes; ++lane) {
    keys.seed[lane] = seed;
    keys.stream[lane] = lane + 1;
  }
  Row rows[2];
  for (uint64_t counter = 0; !values.empty(); ++counter) {
    Draw(variate, keys, counter, rows);
    const size_t count = std::min(values.size(), std::size(rows) * kLanes);
    std::memcpy(values.data(), rows, count * sizeof(double));
    values = values.subspan(count);
  }
}

}  // namespace

uint64_t DeriveSeed(uint64_t seed, uint64_t a, uint64_t b) {
  return threefry2x64_R(threefry2x64_rounds, {{a, b}},
                        {{seed, kDerivingStream}})
      .v[0];
}

std::vector<uint64_t> EpisodeSeeds(uint64_t seed, int64_t first, int count) {
  std::vector<uint64_t> seeds(count);
  for (int i = 0; i < count; ++i) seeds[i] = DeriveSeed(seed, first + i);
  return seeds;
}

void FillNormal(uint64_t seed, std::span<double> values) {
  Fill(Variate::kNormal, seed, values);
}

void FillUniform(uint64_t seed, std::span<double> values) {
  Fill(Variate::kUniform, seed, values);
}

}  // namespace nlq
