#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include "client/math/cholesky.h"
#include "tests/client/support/learning.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(LinearAlgebra);

// Sums of a few hundred products of standard normals round to less than this.
constexpr double kRoundingOfSums = 1e-10;

void ExpectEqual(const Matrix& found, const Matrix& expected) {
  ASSERT_EQ(found.rows(), expected.rows());
  ASSERT_EQ(found.cols(), expected.cols());
  EXPECT_TRUE((found - expected).isZero(kRoundingOfSums));
}

TEST_P(LinearAlgebra, ProductsOfEveryShapeAndLayoutAreEigens) {
  for (const Index rows : {0, 1, 7, 33}) {
    for (const Index depth : {0, 3, 130}) {
      for (const Index columns : {1, 6, 259}) {
        const Matrix a = Normals(rows + 1, depth, 1);
        const Matrix b = Normals(depth, columns, 2);
        const Matrix expected = Matrix(a.bottomRows(rows)) * b;
        ExpectEqual(Product(a.bottomRows(rows), b), expected);
        ExpectEqual(Product(b.transpose(), a.bottomRows(rows).transpose()),
                    expected.transpose());
        ExpectEqual(Product(a.bottomRows(rows) / 2, 2 * b), expected);
        ExpectEqual(Gram(b), Matrix(b.transpose()) * b);
      }
    }
  }
}

TEST_P(LinearAlgebra, AProductDoesNotDependOnTheCores) {
  const Matrix a = Normals(300, 300, 1);
  const Matrix alone = tbb::task_arena(1).execute([&] { return Gram(a); });
  EXPECT_TRUE(Gram(a) == alone);
}

TEST_P(LinearAlgebra, PropagationFollowsTheRecursion) {
  for (const Index order : {1, 13, 50}) {
    const Matrix a = Normals(order, order, 1) / (2 * order);
    Matrix expected = Normals(order, 20, 2);
    Matrix found = expected;
    for (Index t = 1; t < 20; ++t) expected.col(t) += a * expected.col(t - 1);
    Propagate(a, found);
    ExpectEqual(found, expected);
  }
}

TEST_P(LinearAlgebra, CholeskyLeavesOutRedundantColumnsInAnyPanel) {
  Matrix columns = Normals(400, 120, 1);
  columns.col(5) = columns.col(1) - columns.col(2);
  columns.col(100) = columns.col(3) + columns.col(98);
  const Matrix gram = Gram(columns);
  const Cholesky factor(gram);
  std::vector<int> kept = Range(120);
  std::erase_if(kept, [](int k) { return k == 5 || k == 100; });
  ASSERT_EQ(factor.kept(), kept);
  ExpectEqual(Product(factor.Inverse(), gram(kept, kept)),
              Matrix::Identity(118, 118));
}

}  // namespace
}  // namespace nlq::testing
