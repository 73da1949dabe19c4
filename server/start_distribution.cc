#include "server/start_distribution.h"

#include <algorithm>
#include <cmath>

#include "server/counters.h"

namespace nlq {
namespace {

Row InverseNorms(std::span<const Row> rows) {
  Row norms = {};
  for (const Row& row : rows) {
    for (int i = 0; i < kLanes; ++i) norms.lane[i] += row.lane[i] * row.lane[i];
  }
  for (double& norm : norms.lane) norm = 1 / std::sqrt(norm);
  return norms;
}

}  // namespace

void StartDistribution::Sample(std::span<const double> setpoint,
                               const LaneKeys& keys, const Row* exogenous,
                               Row* states) const {
  if (shape == Shape::kGiven) {
    given.Run({exogenous}, {states});
    return;
  }
  const std::span rows(states, spread.size());
  Draw(shape == Shape::kBox ? Variate::kUniform : Variate::kNormal, keys,
       Counter(0, Purpose::kStart), rows);
  Row scale;
  if (shape == Shape::kSphere) {
    scale = InverseNorms(rows);
  } else {
    std::ranges::fill(scale.lane, 1.0);
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    const double centre = setpoint[row];
    const double width = spread[row];
    for (int i = 0; i < kLanes; ++i) {
      rows[row].lane[i] = centre + width * scale.lane[i] * rows[row].lane[i];
    }
  }
}

}  // namespace nlq
