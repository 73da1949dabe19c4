// Linear systems in discrete time. Frequencies are in radians a step.
#pragma once

#include <complex>

#include "client/math/matrix.h"

namespace nlq {

using Complex = std::complex<double>;
using ComplexVector = Eigen::VectorXcd;

// x' = A x + B u,  y = C x + D u.
struct StateSpace {
  Matrix a, b, c, d;
};

// Without the states from which no entry of A and C leads to an output.
StateSpace WithoutUnseenStates(const StateSpace& system);

// G(z) = C (z - A)^-1 B + D. A is made triangular once, so that each value
// takes one substitution (Laub, 1981).
class TransferMatrix {
 public:
  // If the system isn't finite, neither are its poles.
  explicit TransferMatrix(const StateSpace& system);

  ComplexVector poles() const { return triangle_.diagonal(); }

  Complex At(Complex z, Index output, Index input) const;
  ComplexVector Column(Complex z, Index input) const;
  ComplexVector Row(Complex z, Index output) const;

 private:
  ComplexVector State(Complex z, Index input) const;

  Eigen::MatrixXcd triangle_, b_, c_, d_;
};

}  // namespace nlq
