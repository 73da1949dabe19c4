#pragma once

#include <vector>

#include "common/file/section.h"

namespace nlq {

// x'Qx + u'Ru + 2 x'Nu, row by row, on deviations from the operating point.
struct CostWeights {
  std::vector<double> q;
  std::vector<double> r;
  std::vector<double> n;  // Or empty.
};

// Reads Q and R, each a multiple of the identity, a diagonal or a matrix, and
// N. Together they must be positive semidefinite, and give the actions a
// purpose.
absl::StatusOr<CostWeights> ReadWeights(const Section& file, int n, int p);

}  // namespace nlq
