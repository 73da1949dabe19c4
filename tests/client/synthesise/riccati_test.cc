#include "client/synthesise/riccati.h"

#include <gmock/gmock.h>

#include <cmath>

#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::HasSubstr;
using testing::Message;
using testing::Must;

Matrix Random(Index rows, Index columns, uint64_t seed) {
  Matrix matrix(rows, columns);
  FillNormal(seed, {matrix.data(), static_cast<size_t>(matrix.size())});
  return matrix;
}

LqrProblem WithUnitWeights(const Matrix& a, const Matrix& b) {
  return {a, b, Matrix::Identity(b.rows(), b.rows()),
          Matrix::Identity(b.cols(), b.cols()),
          Matrix::Zero(b.rows(), b.cols())};
}

void ExpectStabilisingSolution(const LqrProblem& problem) {
  const auto& [a, b, q, r, n] = problem;
  const LqrSolution solution = Must(SolveRiccati(problem));
  const Matrix& p = solution.value;
  const Matrix cross = a.transpose() * p * b + n;
  const Matrix gain = Solve(r + b.transpose() * p * b, cross.transpose());
  EXPECT_LE((a.transpose() * p * a + q - cross * gain - p).norm(),
            1e-9 * p.norm());
  EXPECT_LE((solution.gain - gain).norm(), 1e-9 * (1 + gain.norm()));
  EXPECT_LT(SpectralRadius(a - b * solution.gain), 1);
}

TEST(Riccati, ScalarIntegratorGivesTheGoldenRatio) {
  const LqrSolution solution =
      Must(SolveRiccati(WithUnitWeights(Matrix{{1.0}}, Matrix{{1.0}})));
  EXPECT_NEAR(solution.value(0, 0), (1 + std::sqrt(5)) / 2, 1e-12);
}

TEST(Riccati, UnstablePlantsWithCrossTerms) {
  for (const Index n : {2, 5, 12, 30}) {
    const Index p = 1 + n / 3;
    const Matrix w = Gram(Random(2 * (n + p), n + p, n));
    ExpectStabilisingSolution({1.3 * Random(n, n, n + 1) / std::sqrt(n),
                               Random(n, p, n + 2), w.topLeftCorner(n, n),
                               w.bottomRightCorner(p, p),
                               w.topRightCorner(n, p)});
  }
}

TEST(Riccati, NilpotentA) {
  ExpectStabilisingSolution(
      WithUnitWeights(Matrix{{0, 1}, {0, 0}}, Vector{{0, 1}}));
}

TEST(Riccati, UnstableModeThatQMisses) {
  LqrProblem problem =
      WithUnitWeights(Matrix{{1.2, 0}, {0, 0.5}}, Vector{{1, 1}});
  problem.q(0, 0) = 0;
  ExpectStabilisingSolution(problem);
}

TEST(Riccati, MarginalModeThatQMissesIsStillStabilised) {
  LqrProblem problem =
      WithUnitWeights(Matrix{{1, 0}, {0, 0.5}}, Vector{{1, 1}});
  problem.q(0, 0) = 0;
  EXPECT_LT(Must(SolveRiccati(problem)).radius, 1);
}

TEST(Riccati, UnreachableUnstableModeInRotatedCoordinates) {
  const Matrix turn{{0.6, -0.8}, {0.8, 0.6}};
  const auto solution = SolveRiccati(
      WithUnitWeights(turn * Matrix{{1.1, 0}, {0.3, 0.6}} * turn.transpose(),
                      turn * Vector{{1e-13, 1}}));
  EXPECT_THAT(Message(solution.status()),
              HasSubstr("no action reaches an unstable mode, which is "
                        "multiplied by 1.1 "));
}

TEST(Riccati, BadWeightsAreNamed) {
  LqrProblem problem = WithUnitWeights(Matrix{{1.0}}, Matrix{{1.0}});
  problem.r(0, 0) = 0;
  EXPECT_THAT(Message(SolveRiccati(problem).status()),
              HasSubstr("R is not positive definite"));
  problem.r(0, 0) = NAN;
  EXPECT_THAT(Message(SolveRiccati(problem).status()), HasSubstr("not finite"));
}

}  // namespace
}  // namespace nlq
