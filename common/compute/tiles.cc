#include "common/compute/tiles.h"

#include <algorithm>

namespace nlq {

void Tiles::Read(std::span<const double> values, size_t stride) {
  for (int first = 0; first < episodes_; first += kLanes) {
    Row* rows = tile(first / kLanes);
    const double* from = values.data() + first * stride;
    const int lanes = std::min(kLanes, episodes_ - first);
    // Episodes a power of two apart share a cache set, which holds about eight.
    for (int begin = 0; begin < lanes; begin += 8) {
      const int end = std::min(begin + 8, lanes);
      for (int row = 0; row < rows_; ++row) {
#pragma GCC unroll 8
        for (int lane = begin; lane < end; ++lane) {
          rows[row].lane[lane] = from[lane * stride + row];
        }
      }
    }
  }
}

void Tiles::Write(std::span<double> values) const {
  const size_t stride = rows_;
  for (int first = 0; first < episodes_; first += kLanes) {
    const Row* rows = tile(first / kLanes);
    double* to = values.data() + first * stride;
    const int lanes = std::min(kLanes, episodes_ - first);
    for (int row = 0; row < rows_; ++row) {
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; ++lane) {
        to[lane * stride + row] = rows[row].lane[lane];
      }
    }
  }
}

}  // namespace nlq
