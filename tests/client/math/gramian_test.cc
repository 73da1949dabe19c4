#include "client/math/gramian.h"

#include <gtest/gtest.h>

namespace nlq {
namespace {

TEST(Gramian, OverAllTimeSolvesLyapunovsEquation) {
  Matrix a = Normals(5, 5, 1);
  a *= 0.999 / SpectralRadius(a);
  const Matrix q = Gram(Normals(2, 5, 2));
  const Matrix p = Gramian(a, q);
  EXPECT_LT((a.transpose() * p * a + q - p).norm(), 1e-10 * p.norm());
}

TEST(Gramian, OfAnUnstableSystemSumsUpToAPowerOfTwo) {
  const Matrix a{{1.1, 1}, {0, 0.5}};
  const Matrix q{{1, 0}, {0, 2}};
  Matrix sum = Matrix::Zero(2, 2);
  for (int t = 0; t < 8; ++t) sum = q + a.transpose() * sum * a;
  EXPECT_TRUE(Gramian(a, q, 1).isApprox(q));
  EXPECT_TRUE(Gramian(a, q, 5).isApprox(sum));
  EXPECT_TRUE(Gramian(a, q, 8).isApprox(sum));
}

// Variances 4, 1 and 9 with effects 1, 25 and `third`, mixed and in wild units.
struct Mixed {
  explicit Mixed(double third)
      : covariance(mix * Vector{{4, 1, 9}}.asDiagonal() * mix.transpose()),
        weight(unmix.transpose() * Vector{{1, 25, third}}.asDiagonal() *
               unmix) {}

  Matrix mix = Vector{{1e-4, 1, 1e4}}.asDiagonal() *
               Matrix{{1, 1, 0}, {0, 1, 1}, {1, 0, 1}};
  Matrix unmix = Solve(mix, Matrix::Identity(3, 3));
  Matrix covariance, weight;
};

TEST(Balance, WhitensTheStateAndOrdersItByEffect) {
  const Mixed system(1);
  const auto [left, right] = Balance(system.covariance, system.weight);
  EXPECT_TRUE((left * right).isIdentity(1e-9));
  EXPECT_TRUE((left * system.covariance * left.transpose()).isIdentity(1e-9));
  EXPECT_TRUE((right.transpose() * system.weight * right)
                  .isApprox(Matrix(Vector{{25, 9, 4}}.asDiagonal()), 1e-9));
}

TEST(Balance, LeavesOutWhatHasNoEffectOrNeverMoves) {
  const Mixed system(0);
  const Balancing balanced = Balance(system.covariance, system.weight);
  ASSERT_EQ(balanced.size(), 2);
  EXPECT_TRUE((balanced.First(1).left * system.mix)
                  .cwiseAbs()
                  .isApprox(Matrix{{0, 1, 0}}, 1e-9));
  EXPECT_EQ(Balance(Matrix::Zero(3, 3), system.weight).size(), 0);
  EXPECT_EQ(Balance(system.covariance, Matrix::Zero(3, 3)).size(), 0);
}

}  // namespace
}  // namespace nlq
