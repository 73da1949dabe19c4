#include "client/identify/initial_states.h"

#include <gtest/gtest.h>

#include "common/random.h"

namespace nlq {
namespace {

TEST(InitialStates, KnownShapesAreRecognisedAndOthersKept) {
  Matrix box(400, 2);
  FillUniform(1, {box.data(), static_cast<size_t>(box.size())});
  const Vector zero = Vector::Zero(2);
  const auto sample = [&](const Matrix& draws) {
    const InitialStates starts(draws, zero);
    EXPECT_EQ(starts.distinct(), 0);
    return starts.Sample(20'000, 2);
  };
  const Matrix shifted = sample((3 * box).array() + 5);
  EXPECT_NEAR(shifted.minCoeff(), 2, 0.05);
  EXPECT_NEAR(shifted.maxCoeff(), 8, 0.05);

  Matrix normal(400, 2);
  FillNormal(1, {normal.data(), static_cast<size_t>(normal.size())});
  EXPECT_GT(sample(normal).maxCoeff(), normal.maxCoeff());
  EXPECT_NEAR(
      sample(2 * normal.rowwise().normalized()).rowwise().norm().minCoeff(), 2,
      1e-9);

  const Matrix sheared = box * Matrix{{1, 1}, {0, 1}};
  EXPECT_EQ(InitialStates(sheared, zero).Sample(400, 2), sheared);
}

}  // namespace
}  // namespace nlq
