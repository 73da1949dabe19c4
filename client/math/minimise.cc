#include "client/math/minimise.h"

#include <algorithm>
#include <vector>

namespace nlq {
namespace {

constexpr double kLongestStep = 0.5;

struct Secant {
  Vector step, change;  // In the point, and in the gradient.
};

// The two-loop recursion.
Vector Direction(const std::vector<Secant>& secants, const Vector& gradient) {
  Vector direction = -gradient;
  std::vector<double> amounts(secants.size());
  for (size_t i = secants.size(); i-- > 0;) {
    const auto& [step, change] = secants[i];
    amounts[i] = step.dot(direction) / step.dot(change);
    direction -= amounts[i] * change;
  }
  // A steep wall in one direction must not slow the others for long.
  direction *=
      secants.empty()
          ? 0.5
          : std::max(0.05, secants.back().step.dot(secants.back().change) /
                               secants.back().change.squaredNorm());
  for (size_t i = 0; i < secants.size(); ++i) {
    const auto& [step, change] = secants[i];
    direction += (amounts[i] - change.dot(direction) / step.dot(change)) * step;
  }
  return direction;
}

}  // namespace

Point Minimise(absl::FunctionRef<Point(const Vector&)> function, Point start,
               double precision, int max_calls) {
  Point point = std::move(start);
  std::vector<Secant> secants;
  int small_steps = 0;
  for (int calls = 0; calls < max_calls && small_steps < 2;) {
    Vector step = Direction(secants, point.gradient);
    step *= std::min(1.0, kLongestStep / step.norm());
    double slope = step.dot(point.gradient);
    if (!(slope < 0)) break;
    small_steps = -slope / 2 < precision ? small_steps + 1 : 0;
    Point next = function(point.at + step);
    ++calls;
    while (!(next.value <= point.value + 1e-4 * slope)) {
      if (calls++ >= max_calls || -slope < precision / 10) return point;
      const double parabola = -slope / 2 / (next.value - point.value - slope);
      const double shrink = parabola > 0.2 ? std::min(parabola, 0.5) : 0.2;
      step *= shrink;
      slope *= shrink;
      next = function(point.at + step);
    }
    Vector change = next.gradient - point.gradient;
    if (step.dot(change) > 1e-3 * step.squaredNorm()) {
      secants.push_back({std::move(step), std::move(change)});
    }
    point = std::move(next);
  }
  return point;
}

}  // namespace nlq
