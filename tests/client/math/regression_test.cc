#include "client/math/regression.h"

#include <gtest/gtest.h>

#include "tests/client/support/learning.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(LeastSquaresFit);

TEST_P(LeastSquaresFit, AProductOfLargeMatricesWithRaggedEdgesIsEigens) {
  const Matrix a = Normals(131, 300, 1);
  const Matrix b = Normals(300, 37, 2);
  EXPECT_LT((Product(a, b) - a * b).norm(), 1e-14 * (a * b).norm());
}

TEST_P(LeastSquaresFit, AGramMatrixOfSeveralStripsIsEigens) {
  const Matrix a = Normals(300, 421, 1);
  const Matrix expected = a.transpose() * a;
  EXPECT_LT((Gram(a) - expected).norm(), 1e-14 * expected.norm());
}

TEST_P(LeastSquaresFit, DropsRedundantAndIdleColumnsOfAnyScale) {
  Matrix columns = Normals(60, 4, 1) * Vector{{1e-8, 1e8, 1, 1}}.asDiagonal();
  columns.col(2) = 3e8 * columns.col(0);
  const Vector truth{{2e8, -5e-8, 0, 0}};
  const Regression fit(columns, columns * truth, 0, 4);
  EXPECT_TRUE(fit.exact());
  for (Index k = 0; k < 4; ++k) {
    EXPECT_NEAR(fit.coefficients()(0, k), truth[k], 1e-9 * std::abs(truth[k]));
  }
}

TEST_P(LeastSquaresFit, PairsCancelTheNoiseThatTheyShare) {
  const Matrix columns = Normals(40, 3, 1);
  const Vector truth{{1, -2, 0.5}};
  const Matrix targets =
      columns * truth + 10 * Normals(20, 1, 2).replicate(2, 1);
  const auto error = [&](Index pairs) {
    return (Regression(columns, targets, pairs, 3).coefficients().transpose() -
            truth)
        .norm();
  };
  EXPECT_LT(error(20), 1e-5);
  EXPECT_GT(error(0), 0.5);
}

TEST_P(LeastSquaresFit, PruningManyColumnsLeavesTheLeastSquaresFitOfTheRest) {
  constexpr Index kNeeded = 150;
  Matrix columns = Normals(1000, 200, 1);
  columns.rightCols(100) += columns.leftCols(100);
  const Matrix targets = columns.leftCols(kNeeded) * Matrix::Ones(kNeeded, 3) +
                         Normals(1000, 3, 2);
  const Regression fit(columns, targets, 0, columns.cols());
  for (Index i = 0; i < targets.cols(); ++i) {
    const Vector found = fit.coefficients().row(i);
    EXPECT_TRUE(found.head(kNeeded).all());
    EXPECT_LT((found.tail(200 - kNeeded).array() != 0).count(), 15);
    const Vector slopes =
        columns.transpose() * (targets.col(i) - columns * found);
    EXPECT_LT(slopes.cwiseProduct(found).norm(), 1e-7);
  }
}

}  // namespace
}  // namespace nlq::testing
