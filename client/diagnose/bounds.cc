#include "client/diagnose/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nlq {

using std::pow;

double SpectralNorm(const Matrix& a) {
  if (a.size() == 0) return 0;
  if (!a.allFinite()) return std::numeric_limits<double>::infinity();
  const double size = a.cwiseAbs().maxCoeff();
  if (size == 0) return 0;
  const Matrix tall = a.rows() < a.cols() ? a.transpose() : a;
  return size *
         std::sqrt(SymmetricSpectrum(Gram(tall / size)).values.maxCoeff());
}

double Overshoot(const Matrix& f, double rho) {
  constexpr int kSamplesPerStride = 32;
  constexpr int kMaxSamples = 48 * kSamplesPerStride;
  Matrix stride = f / rho;
  Matrix power = stride;
  double largest = 1;
  for (int sample = 1; sample <= kMaxSamples; ++sample) {
    const double norm = SpectralNorm(power);
    // Every later power is this one times an earlier one, and so no larger.
    if (norm <= 1) break;
    largest = std::max(largest, norm);
    if (sample % kSamplesPerStride == 0) stride *= stride;
    power *= stride;
  }
  return largest;
}

Omega Omega::Around(const Matrix& linear, const Matrix& nonlinear) {
  const double rho1 = (1 + SpectralRadius(linear)) / 2;
  return {Overshoot(linear, rho1), rho1, SpectralNorm(nonlinear)};
}

bool Omega::Contains(const Matrix& linear, const Matrix& nonlinear) const {
  return SpectralRadius(linear) < rho1 && Overshoot(linear, rho1) <= c1 &&
         SpectralNorm(nonlinear) <= c2;
}

// The theorem asks only c2 >= c2^lin, but equation (3) needs at least 1, and
// the proof of Lemma A.7 twice c2^lin.
Omega Omega::ForTheorem() const { return {c(), rho(), std::max(1.0, 2 * c2)}; }

TheoremBounds StatedBounds(const PaperConstants& constants) {
  const auto [c1, rho1, c2] = constants.omega;
  const double gamma = constants.gamma;
  const double d0 = constants.d0;
  const double mu = constants.mu() / constants.cost_unit;
  return {
      .l = pow(1 - rho1, 7) * mu * mu /
           ((c1 + c2) * c2 * pow(c1, 6) * pow(1 + gamma, 8) * pow(d0, 3)),
      .l_prime = pow(1 - rho1, 8) * mu * mu /
                 (pow(c1 + c2, 2) * pow(c1 * c2 * (1 + gamma), 6) * pow(d0, 4)),
      .delta =
          pow(1 - rho1, 4) * mu / ((c1 + c2) * pow(c1, 6) * gamma * gamma * d0),
      .h = constants.cost_unit * pow(gamma * c1, 4) * pow(d0 / (1 - rho1), 2)};
}

TheoremBounds ProvedBounds(const PaperConstants& constants) {
  const auto [c1, rho1, c2] = constants.omega;
  const double c = constants.omega.c();
  const double gap = 1 - constants.omega.rho();
  const double gamma = constants.gamma;
  const double d0 = constants.d0;
  const double mu = constants.mu() / constants.cost_unit;
  const double delta =
      pow(gap, 4) * mu / (144 * (c1 + c2) * pow(c, 6) * gamma * gamma * d0);
  // Equations (20) and (24) share these, and differ in the last factor.
  const double l =
      pow(gap, 3) * mu / (c2 * pow(c, 7) * pow(1 + gamma, 6) * d0 * d0);
  const double l_prime =
      pow(gap, 4) * mu /
      ((c1 + c2) * c2 * c2 * pow(c, 10) * pow(1 + gamma, 4) * pow(d0, 3));
  return {.l = l * std::min(gap / (45 * c), 2 * delta / 9),
          .l_prime = l_prime * std::min(gap / (27 * c), 2 * delta / 9),
          .delta = delta,
          .h = constants.cost_unit * 9 * pow(gamma * c, 4) * pow(d0 / gap, 2)};
}

}  // namespace nlq
