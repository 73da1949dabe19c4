#pragma once

#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// An affine map from a state to the one a quarter of a path later. Over so many
// steps a stable loop forgets where it was, however noisy it is, while a limit
// cycle does not.
class Trend {
 public:
  static constexpr double kNegligible = 1e-3;  // Too small to follow.

  // The paths are equally long and free of units, and have a state a column.
  explicit Trend(const std::vector<Matrix>& paths);

  // Rounding leaves a loop that only keeps its size on either side of 1.
  bool Decays() const { return growth_ + margin_ < 1 - 1e-9; }
  bool GrowsBy(double factor) const { return growth_ - margin_ > factor; }

  // Where a path will come to rest, if the loop decays.
  Vector RestOf(const Matrix& path) const;

 private:
  Index lag_;
  Index pairs_;
  Matrix whiten_;  // To the directions that still move, and back.
  Matrix colour_;
  Matrix map_;
  double growth_ = 0;
  double margin_ = 0;  // Two standard errors of it.
};

}  // namespace nlq
