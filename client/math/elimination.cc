#include "client/math/elimination.h"

#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

constexpr Index kMaxPicked = 48;

}  // namespace

// Dropping column k takes c c' / c_k off the inverse, where c is its column k.
// Only the diagonal and the next such column are ever needed, so the inverse is
// left as it is, and the work goes with the square of the number dropped.
Survivors Eliminate(const Matrix& inverse, Vector coefficients,
                    const Threshold& threshold) {
  Survivors in{.columns = Range(inverse.rows())};
  std::vector<int>& columns = in.columns;
  const auto is_picked = [&](int k) { return k >= threshold.plain_columns; };
  Index picked = std::ranges::count_if(columns, is_picked);
  Vector diagonal = inverse.diagonal();
  const auto squares = [&](int k) {
    return coefficients[k] * coefficients[k] / std::abs(diagonal[k]);
  };
  // Each c / sqrt(c_k) so far, with its entries in the order of `columns`.
  Matrix taken(inverse.rows(), inverse.rows());
  for (Index dropped = 0; !columns.empty(); ++dropped) {
    // While there are too many picked columns, one of them has to go.
    const bool crowded = picked > kMaxPicked;
    Index weakest = -1;
    double least = crowded ? INFINITY : 1;
    for (Index i = 0; i < std::ssize(columns); ++i) {
      const int k = columns[i];
      if (crowded && !is_picked(k)) continue;
      const double strength =
          squares(k) / (is_picked(k) ? threshold.picked[k] : threshold.plain);
      if (strength >= least) continue;
      weakest = i;
      least = strength;
    }
    if (weakest < 0) break;
    const int k = columns[weakest];
    in.added_squares += squares(k);
    picked -= is_picked(k) ? 1 : 0;

    const Index left = std::ssize(columns) - 1;
    const Vector overlap = taken.row(weakest).head(dropped);
    taken.row(weakest).head(dropped) = taken.row(left).head(dropped);
    columns[weakest] = columns.back();
    columns.pop_back();
    const Vector explained = taken.topLeftCorner(left, dropped) * overlap;
    const double scale = 1 / std::sqrt(std::abs(diagonal[k]));
    const double step = coefficients[k] * scale;
    for (Index i = 0; i < left; ++i) {
      const double entry = (inverse(columns[i], k) - explained[i]) * scale;
      taken(i, dropped) = entry;
      diagonal[columns[i]] -= entry * entry;
      coefficients[columns[i]] -= entry * step;
    }
  }
  std::ranges::sort(columns);
  in.coefficients = coefficients(columns);
  return in;
}

}  // namespace nlq
