#include "common/perturbation.h"

#include <algorithm>

#include "common/compute/kernels.h"

namespace nlq {

Tiles PerturbedGains(std::span<const uint64_t> seeds,
                     std::span<const double> gains, double radius) {
  constexpr uint64_t kStream = 64;  // Apart from those of random.cc.
  Tiles tiles(static_cast<int>(gains.size()), static_cast<int>(seeds.size()));
  LaneKeys keys;
  std::ranges::fill(keys.stream, kStream);
  for (int k = 0; k < tiles.tile_count(); ++k) {
    const auto rest = seeds.subspan(size_t{kLanes} * k);
    std::copy_n(rest.begin(), std::min<size_t>(kLanes, rest.size()), keys.seed);
    DrawOnSphere(keys, gains, radius, tiles.tile(k));
  }
  return tiles;
}

void WritePerturbedGains(std::span<const uint64_t> seeds,
                         std::span<const double> gains, double radius,
                         std::span<double> values) {
  // A tile at a time, which stays in cache.
  for (size_t first = 0; first < seeds.size(); first += kLanes) {
    const size_t count = std::min<size_t>(kLanes, seeds.size() - first);
    PerturbedGains(seeds.subspan(first, count), gains, radius)
        .Write(values.subspan(first * gains.size()));
  }
}

}  // namespace nlq
