#include "client/diagnose/lipschitz.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/diagnose/bounds.h"
#include "client/math/graph_values.h"
#include "common/expression.h"

namespace nlq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kHalvings = 12;

using Function = absl::FunctionRef<Matrix(const Vector&)>;

// Closes in on where a function changes fastest along a line.
class Segment {
 public:
  Segment(Function f, const Vector& from, const Vector& to)
      : f_(f), ends_{from, to}, values_{f(from), f(to)} {}

  // Keeps the half over which the function changes more, kHalvings times, and
  // returns its change there divided by the length.
  double Narrow() {
    for (int i = 0; i < kHalvings && Finite(); ++i) {
      const Vector middle = (ends_[0] + ends_[1]) / 2;
      const Matrix value = f_(middle);
      const int dropped =
          (value - values_[0]).norm() > (value - values_[1]).norm() ? 1 : 0;
      ends_[dropped] = middle;
      values_[dropped] = value;
    }
    if (!Finite()) return kInfinity;
    const Matrix change = values_[1] - values_[0];
    const bool rounding = change.norm() <= 1e-11 * values_[0].norm();
    return rounding ? 0 : SpectralNorm(change) / (ends_[1] - ends_[0]).norm();
  }

 private:
  bool Finite() const {
    return values_[0].allFinite() && values_[1].allFinite();
  }

  Function f_;
  Vector ends_[2];
  Matrix values_[2];
};

// A smooth function's slope has settled after one narrowing. At a jump a second
// one multiplies it by 2^12, and at a square root's cusp by 2^6.
double Steepest(Function f, const Vector& from, const Vector& to) {
  if (from == to) return 0;
  Segment segment(f, from, to);
  const double slope = segment.Narrow();
  return slope > 0 && segment.Narrow() > 8 * slope ? kInfinity : slope;
}

}  // namespace

Smoothness MeasureSmoothness(const Description& plant,
                             std::span<const std::string> basis,
                             const Matrix& states) {
  const Index n = plant.n();
  if (basis.empty()) return {.tangent = Matrix(0, n)};
  const auto phi = [&](Graph& graph, const Nodes& x) {
    return *ParseBasis(basis, plant.states, x, graph);
  };
  const RowFunction values(n, phi);
  const auto value = [&](const Vector& x) { return values(x.transpose()); };
  const auto jacobian = [&](const Vector& x) { return Jacobian(phi, x); };
  const Vector setpoint = ToVector(plant.setpoint);
  Smoothness found{.at_setpoint = value(setpoint).transpose(),
                   .tangent = jacobian(setpoint)};
  found.l = SpectralNorm(found.tangent);

  double far = 0;
  double farther = 0;
  const Index lines =
      std::clamp<Index>(100'000 / (n * std::ssize(basis)), 4, 128);
  for (Index k = 0; k < lines; ++k) {
    // Every other line runs along an axis, from a state that is extreme on it.
    const Index axis = k / 4 % n;
    Index row = k * states.rows() / lines;
    if (k % 2 == 0 && k < 4 * n) {
      (states.col(axis) * (k % 4 == 0 ? 1.0 : -1.0)).maxCoeff(&row);
    }
    const Vector from = states.row(row);
    Vector to = states.row((row + states.rows() / 2 + 1) % states.rows());
    if (k % 2 == 0) {
      const double other = k % 4 == 0 ? states.col(axis).minCoeff()
                                      : states.col(axis).maxCoeff();
      to = from;
      to[axis] = other;
    }
    found.l = std::max(
        {found.l, SpectralNorm(jacobian(from)), Steepest(value, from, to)});
    found.l_prime = std::max(found.l_prime, Steepest(jacobian, from, to));
    const Vector outward = from - setpoint;
    far = std::max(far, SpectralNorm(jacobian(setpoint + 1e4 * outward)));
    farther =
        std::max(farther, SpectralNorm(jacobian(setpoint + 1e7 * outward)));
  }
  if (std::isinf(found.l)) found.l_prime = kInfinity;
  found.global = farther < kInfinity && farther <= 10 * std::max(far, found.l);
  return found;
}

}  // namespace nlq
