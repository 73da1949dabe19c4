// The paper's constants, and the bounds that it derives from them.
#pragma once

#include "client/math/matrix.h"

namespace nlq {

// The 2-norm: 0 if `a` is empty, and infinite if it isn't finite.
double SpectralNorm(const Matrix& a);

// The least c >= 1 with |F^t| <= c rho^t for all t, where rho is above the
// spectral radius of F. Past t = 32 it samples the powers.
double Overshoot(const Matrix& f, double rho);

// The set Omega of equation (3): |(A - B K1)^t| <= c1 rho1^t, |C - B K2| <= c2.
struct Omega {
  double c1 = 0;
  double rho1 = 0;
  double c2 = 0;

  // The tightest around a closed loop, with rho1 halfway from the spectral
  // radius of `linear` to 1. That radius must be below 1.
  static Omega Around(const Matrix& linear, const Matrix& nonlinear);
  bool Contains(const Matrix& linear, const Matrix& nonlinear) const;

  // Lemma A.4: |x_t| <= c rho^t |x_0| for every l up to DecayLimit.
  double c() const { return 2 * c1; }
  double rho() const { return (1 + rho1) / 2; }
  double DecayLimit() const { return (1 - rho1) / (4 * c1 * c2); }

  // The smallest that Theorem 4.5 can be proved for, if this is K^lin's.
  Omega ForTheorem() const;
};

// What Assumptions 4.1 to 4.4 name.
struct PaperConstants {
  double l = 0;  // The Lipschitz constants of phi and of its Jacobian.
  double l_prime = 0;
  // The paper divides the cost by this, max(|Q|, |R|). No other member is.
  double cost_unit = 1;
  double sigma = 0;
  double d0 = 0;
  double sigma_x = 0;
  double gamma = 1;
  Omega omega;  // Theorem 4.5's; all 0 if there is no K^lin.

  double mu() const { return sigma_x * sigma; }
};

struct TheoremBounds {
  double l = 0;  // The most that each may be.
  double l_prime = 0;
  double delta = 0;
  double h = 0;  // In the plant's units of cost.
};

// As Theorem 4.5 states them, with 1 for each constant that it leaves unnamed.
TheoremBounds StatedBounds(const PaperConstants& constants);
// As Lemmas A.7, A.10 and A.12 prove them.
TheoremBounds ProvedBounds(const PaperConstants& constants);

}  // namespace nlq
