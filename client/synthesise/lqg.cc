#include "client/synthesise/lqg.h"

#include <algorithm>
#include <cmath>

#include "client/math/gramian.h"
#include "common/episodes.h"

namespace nlq {
namespace {

// With states and actions scaled to sizes near 1.
LqrProblem Scaled(const LinearFit& fit) {
  const Index n = fit.b.rows();
  const Index p = fit.b.cols();
  const auto x = fit.scale.head(n).asDiagonal();
  Matrix w = fit.scale.asDiagonal() * fit.cost.weights * fit.scale.asDiagonal();
  // A weight that is lost in the fit's error is given the benefit of the doubt.
  const double size = w.norm() > 0 ? w.norm() : 1;
  w.diagonal() =
      w.diagonal().cwiseMax(std::max(fit.cost.doubt / 3, 1e-13 * size));
  w = Gram(SquareRoot(w).transpose());
  w.diagonal().tail(p) *= 1 + 1e-10;
  return {.a = x.inverse() * fit.a * x,
          .b = x.inverse() * fit.b * fit.scale.tail(p).asDiagonal(),
          .q = w.topLeftCorner(n, n),
          .r = w.bottomRightCorner(p, p),
          .n = w.topRightCorner(n, p)};
}

absl::StatusOr<LqrSolution> SolveWithinReach(LqrProblem problem) {
  constexpr double kSlowest = 1 - 1e-5;
  const Matrix rest = Unreachable(problem.a, problem.b);
  const Matrix beyond = Product(rest, Product(problem.a, rest));
  if (const double radius = SpectralRadius(beyond); radius > kSlowest) {
    problem.a -= (1 - kSlowest / radius) * beyond;
  }
  return SolveRiccati(problem);
}

// L, for the estimate x + L (y - C x).
Matrix ExtraFilterGain(const Predictor& predictor, const Matrix& process) {
  const Matrix whitener = InverseRoot(predictor.innovation, 0).transpose();
  const Matrix c = whitener * predictor.c;
  const Index n = c.rows();
  const auto dual = SolveWithinReach({.a = predictor.a.transpose(),
                                      .b = c.transpose(),
                                      .q = process,
                                      .r = Matrix::Identity(n, n),
                                      .n = Matrix::Zero(c.cols(), n)});
  if (!dual.ok() || !process.any()) return Matrix::Zero(c.cols(), n);
  return Solve(dual->curvature, c * dual->value).transpose() * whitener;
}

}  // namespace

absl::StatusOr<LqrSolution> Regulate(const LinearFit& fit, double discount) {
  const auto x = fit.scale.head(fit.b.rows()).asDiagonal();
  const auto u = fit.scale.tail(fit.b.cols()).asDiagonal();
  LqrProblem problem = Scaled(fit);
  problem.a *= discount;
  problem.b *= discount;
  NLQ_ASSIGN_OR_RETURN(LqrSolution solution, SolveWithinReach(problem));
  solution.gain = u * solution.gain * x.inverse();
  solution.value = x.inverse() * solution.value * x.inverse();
  solution.curvature = u.inverse() * solution.curvature * u.inverse();
  solution.radius /= discount;
  return solution;
}

double UnreachableGrowth(const LinearFit& fit) {
  const LqrProblem problem = Scaled(fit);
  const Matrix rest = Unreachable(problem.a, problem.b);
  const double growth = SpectralRadius(rest * problem.a * rest);
  if (growth < 1 / 2.0) return 0;
  // Nothing but that mode keeps its size once time is discounted by its growth.
  const Matrix seen =
      Gramian(problem.a / std::max(growth, SpectralRadius(problem.a)),
              problem.q, static_cast<double>(rest.rows()));
  const Matrix fastest =
      Gramian((rest * problem.a * rest).transpose() / growth, rest, 1e6);
  return seen.cwiseProduct(fastest).sum() > 1e-5 * seen.norm() * fastest.norm()
             ? growth
             : 0;
}

Matrix LinearGains(const LinearFit& fit, const LqrSolution& solution) {
  const Matrix reach =
      Solve(solution.curvature, fit.b.transpose() * solution.value);
  return Beside(solution.gain, reach * fit.c);
}

int SettlingSteps(double radius) {
  constexpr double kFewest = 20;
  constexpr double kMost = 10'000;
  const double steps = radius < 1 ? std::log(0.01) / std::log(radius) : kMost;
  return static_cast<int>(std::ceil(std::clamp(steps, kFewest, kMost)));
}

Policy LqgPolicy(const Model& model, const Matrix& gain, double renewal) {
  if (!model.equations.hidden) return {.gains = ToRows(gain)};
  const Index n = model.plant.n();
  Memory memory = model.observer;
  const Index m = memory.size();
  const Predictor& predictor = *model.equations.hidden;
  const Index order = predictor.order();
  // The actuator's states are known.
  const Matrix correction =
      Above(ExtraFilterGain(
                predictor,
                renewal * Gram(model.hidden_spread.topRows(order).transpose())),
            Matrix::Zero(m - order, n));
  // Takes (y, z) to (y, the estimate).
  const Matrix estimate = Above(
      Matrix::Identity(n, n + m),
      Beside(correction, Matrix::Identity(m, m) - correction * model.readout));
  Matrix update = FromRows(memory.update, UpdateWidth(memory, model.plant));
  update.leftCols(n + m) *= estimate;
  memory.update = ToRows(update);
  return {memory.names, ToRows(gain * estimate), memory};
}

}  // namespace nlq
