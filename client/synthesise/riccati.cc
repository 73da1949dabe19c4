#include "client/synthesise/riccati.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/math/gramian.h"

namespace nlq {
namespace {

constexpr double kRounding = 1e-7;
constexpr double kUnitCircle = 1 - 1e-9;
constexpr int kMaxDoublings = 64;
constexpr int kMaxNewtonSteps = 60;

Matrix Symmetric(const Matrix& m) { return (m + m.transpose()) / 2; }

// P by structure-preserving doubling, for N = 0 and g = B R^-1 B'. It finds the
// stabilising solution only if Q sees every unstable mode.
Matrix SolveByDoubling(Matrix a, Matrix g, Matrix q) {
  const Matrix identity = Matrix::Identity(a.rows(), a.rows());
  for (int i = 0; i < kMaxDoublings; ++i) {
    const Matrix solved = Solve(identity + g * q, Beside(a, g));
    const Matrix next = solved.leftCols(a.cols());
    const Matrix added = a.transpose() * (q * next);
    g = Symmetric(g + a * Matrix(solved.rightCols(a.cols()) * a.transpose()));
    q = Symmetric(q + added);
    a *= next;
    if (!(added.norm() > 1e-14 * q.norm())) break;
  }
  return q;
}

LqrSolution GreedyGain(const LqrProblem& problem, const Matrix& value) {
  const Matrix bp = problem.b.transpose() * value;
  const Matrix curvature = Symmetric(problem.r + bp * problem.b);
  const Matrix gain = Solve(curvature, bp * problem.a + problem.n.transpose());
  return {gain, value, curvature, SpectralRadius(problem.a - problem.b * gain)};
}

// Newton's method keeps a stabilising gain stabilising, and converges to the
// largest solution whatever Q misses.
LqrSolution RefineByNewton(const LqrProblem& problem, LqrSolution solution) {
  const double slowest = 1 - std::min(1e-6, (1 - solution.radius) / 2);
  for (int i = 0; i < kMaxNewtonSteps; ++i) {
    const Matrix& k = solution.gain;
    const Matrix weight = Symmetric(problem.q - 2 * problem.n * k +
                                    k.transpose() * (problem.r * k));
    LqrSolution next =
        GreedyGain(problem, Gramian(problem.a - problem.b * k, weight));
    if (!(next.radius < slowest)) break;
    const bool converged = (next.gain - k).norm() <= 1e-11 * (1 + k.norm());
    solution = std::move(next);
    if (converged) break;
  }
  return solution;
}

}  // namespace

Matrix Unreachable(const Matrix& a, const Matrix& b) {
  const Index n = a.rows();
  // The same subspace as with A, but fast sampling can't hide the coupling.
  const Matrix change = a - Matrix::Identity(n, n);
  Matrix basis(n, 0);
  const auto extend = [&](Vector direction, double size) {
    for (int pass = 0; pass < 2; ++pass) {
      direction -= basis * (basis.transpose() * direction);
    }
    if (basis.cols() < n && direction.norm() > kRounding * size) {
      basis = Beside(basis, direction.normalized());
    }
  };
  for (Index k = 0; k < b.cols(); ++k) extend(b.col(k), b.norm());
  for (Index k = 0; k < basis.cols(); ++k) {
    extend(change * basis.col(k), change.norm());
  }
  if (basis.cols() == n) return Matrix::Zero(n, n);
  return Matrix::Identity(n, n) - basis * basis.transpose();
}

absl::StatusOr<LqrSolution> SolveRiccati(const LqrProblem& problem) {
  const auto& [a, b, q, r, n] = problem;
  if (!std::isfinite(a.sum() + b.sum() + q.sum() + r.sum() + n.sum())) {
    return BadInput("the Riccati equation has an entry that is not finite");
  }
  if (InverseRoot(r, 1e-14).cols() < r.cols()) {
    return BadInput("the action weight R is not positive definite");
  }
  const Matrix rest = Unreachable(a, b);
  if (const double radius = SpectralRadius(rest * a * rest);
      radius >= kUnitCircle) {
    return Failure(absl::StrFormat(
        "the plant can't be stabilised: no action reaches an unstable mode, "
        "which is multiplied by %.6g each step",
        radius));
  }
  // A little weight on every state gives a stabilising gain to start from.
  const Matrix cross = Solve(r, n.transpose());
  const double extra = 1e-6 * (q.norm() > 0 ? q.norm() : r.norm());
  const LqrSolution first = GreedyGain(
      problem,
      SolveByDoubling(
          a - b * cross, b * Solve(r, b.transpose()),
          q - n * cross + extra * Matrix::Identity(a.rows(), a.rows())));
  if (!(first.radius < 1)) {
    return Failure(
        "the plant can't be stabilised: the actions reach an unstable mode too "
        "weakly for any gain to be computed");
  }
  return RefineByNewton(problem, first);
}

}  // namespace nlq
