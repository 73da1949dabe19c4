#pragma once

#include <absl/functional/function_ref.h>

#include "client/math/matrix.h"

namespace nlq {

struct Point {
  Vector at;
  double value = 0;
  Vector gradient;
};

// Descends from `start` by L-BFGS, for a function that is scaled to be roughly
// |x - best|^2. It stops when a step promises less than `precision`, or after
// `max_calls`. The result is never higher than the start.
Point Minimise(absl::FunctionRef<Point(const Vector&)> function, Point start,
               double precision, int max_calls);

}  // namespace nlq
