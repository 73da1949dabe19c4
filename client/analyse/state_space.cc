#include "client/analyse/state_space.h"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "client/math/interruption.h"

namespace nlq {
namespace {

// Scales for the states that give each row of A the size of its column, so that
// their units cost no digits (Osborne, 1960).
Vector Equilibrate(Matrix a) {
  Vector scales = Vector::Ones(a.rows());
  a = a.cwiseAbs();
  a.diagonal().setZero();
  for (int sweep = 0; sweep < 8; ++sweep) {
    for (Index i = 0; i < a.rows(); ++i) {
      // Without the 1, a state that nothing drives would be scaled without end.
      const double factor =
          std::sqrt((1 + a.row(i).sum()) / (1 + a.col(i).sum()));
      a.row(i) /= factor;
      a.col(i) *= factor;
      scales[i] *= factor;
    }
  }
  return scales;
}

}  // namespace

StateSpace WithoutUnseenStates(const StateSpace& system) {
  const auto used = [](const Matrix& rows) {
    return Eigen::ArrayX<bool>((rows.array() != 0).colwise().any());
  };
  Eigen::ArrayX<bool> seen = used(system.c);
  std::vector<int> kept;
  while (std::ssize(kept) < seen.count()) {
    kept = Range(seen.size());
    std::erase_if(kept, [&](int i) { return !seen[i]; });
    seen = seen || used(Pick(system.a, kept));
  }
  return {system.a(kept, kept), Pick(system.b, kept),
          system.c(Eigen::indexing::all, kept), system.d};
}

TransferMatrix::TransferMatrix(const StateSpace& system)
    : b_(system.b), c_(system.c), d_(system.d) {
  PollInterruption();
  if (system.a.size() == 0 || !system.a.allFinite()) {
    triangle_.setConstant(system.a.rows(), system.a.rows(), NAN);
    return;
  }
  const Vector scales = Equilibrate(system.a);
  const auto up = scales.asDiagonal();
  const Eigen::ComplexSchur<Eigen::MatrixXcd> schur(
      Eigen::MatrixXcd(up.inverse() * system.a * up));
  triangle_ = schur.matrixT();
  b_ = Eigen::MatrixXcd(schur.matrixU().adjoint() * up.inverse()) * b_;
  c_ *= Eigen::MatrixXcd(up * schur.matrixU());
}

ComplexVector TransferMatrix::State(Complex z, Index input) const {
  ComplexVector x = b_.col(input);
  for (Index k = x.size(); k-- > 0;) {
    const Complex entry = x[k] /= z - triangle_(k, k);
    x.head(k) += entry * triangle_.col(k).head(k);
  }
  return x;
}

Complex TransferMatrix::At(Complex z, Index output, Index input) const {
  return c_.row(output).transpose().cwiseProduct(State(z, input)).sum() +
         d_(output, input);
}

ComplexVector TransferMatrix::Column(Complex z, Index input) const {
  return c_.lazyProduct(State(z, input)) + d_.col(input);
}

ComplexVector TransferMatrix::Row(Complex z, Index output) const {
  ComplexVector x = c_.row(output);
  for (Index k = 0; k < x.size(); ++k) {
    x[k] += triangle_.col(k).head(k).cwiseProduct(x.head(k)).sum();
    x[k] /= z - triangle_(k, k);
  }
  return b_.transpose().lazyProduct(x) + d_.row(output).transpose();
}

}  // namespace nlq
