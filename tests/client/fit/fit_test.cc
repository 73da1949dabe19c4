#include <gmock/gmock.h>

#include <sstream>

#include "client/identify/dynamics.h"
#include "client/identify/lag.h"
#include "client/identify/noise.h"
#include "client/learn/excitation.h"
#include "client/math/regression.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::ElementsAre;
using testing::MakePlant;

Matrix Normal(Index rows, Index columns, uint64_t seed) {
  Matrix matrix(rows, columns);
  FillNormal(seed, {matrix.data(), static_cast<size_t>(matrix.size())});
  return matrix;
}

Dataset Bursts(Plant& plant, Index rows) {
  EpisodeRunner runner(plant);
  Dataset data;
  const Excitation bursts{{.gains = {0, 0}}, Vector::Ones(1), 8};
  EXPECT_TRUE(Explore(runner, bursts, rows, 1, data).ok());
  return data;
}

TEST(Product, OfLargeMatricesWithRaggedEdgesIsEigens) {
  const Matrix a = Normal(131, 300, 1);
  const Matrix b = Normal(300, 37, 2);
  EXPECT_LT((Product(a, b) - a * b).norm(), 1e-14 * (a * b).norm());
}

TEST(Regression, DropsRedundantAndIdleColumnsOfAnyScale) {
  Matrix columns = Normal(60, 4, 1) * Vector{{1e-8, 1e8, 1, 1}}.asDiagonal();
  columns.col(2) = 3e8 * columns.col(0);
  const Vector truth{{2e8, -5e-8, 0, 0}};
  const Regression fit(columns, columns * truth, 0, 4);
  EXPECT_TRUE(fit.exact());
  for (Index k = 0; k < 4; ++k) {
    EXPECT_NEAR(fit.coefficients()(0, k), truth[k], 1e-9 * std::abs(truth[k]));
  }
}

TEST(Regression, TwinsCancelTheNoiseThatTheyShare) {
  const Matrix columns = Normal(40, 3, 1);
  const Vector truth{{1, -2, 0.5}};
  const Matrix targets =
      columns * truth + 10 * Normal(20, 1, 2).replicate(2, 1);
  const auto error = [&](Index pairs) {
    return (Regression(columns, targets, pairs, 3).coefficients().transpose() -
            truth)
        .norm();
  };
  EXPECT_LT(error(20), 1e-5);
  EXPECT_GT(error(0), 0.5);
}

TEST(Regression, PruningManyColumnsLeavesTheLeastSquaresFitOfTheRest) {
  constexpr Index kNeeded = 150;
  Matrix columns = Normal(1000, 200, 1);
  columns.rightCols(100) += columns.leftCols(100);
  const Matrix targets =
      columns.leftCols(kNeeded) * Matrix::Ones(kNeeded, 3) + Normal(1000, 3, 2);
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

TEST(Lag, IsNotImaginedOnALargeNoisyPlant) {
  constexpr int kStates = 200;
  const auto rows = [](const Matrix& matrix) {
    std::ostringstream text;
    text << matrix.format(
        {6, Eigen::DontAlignCols, ",", ",", "[", "]", "[", "]"});
    return text.str();
  };
  const auto plant = MakePlant(
      "{Q: 1, R: 1, horizon: 20, initial_state: {box: 1}, noise_std: 0.05, "
      "A: " +
      rows(0.05 * Normal(kStates, kStates, 1)) +
      ", B: " + rows(0.1 * Normal(kStates, 40, 2)) + "}");
  EpisodeRunner runner(*plant);
  Dataset data;
  const Excitation bursts{{.gains = std::vector<double>(40 * kStates)},
                          Vector::Constant(40, 1e-6),
                          2};
  ASSERT_TRUE(Explore(runner, bursts, 600, 1, data).ok());
  FitLag(plant->description(), {}, {}, data);
  EXPECT_FALSE(data.lag.any());
}

TEST(Dynamics, FindsTheTermsOfALawInContinuousTime) {
  const auto plant = MakePlant(R"(
{states: [x, v], actions: [u], Q: 1, R: 1, horizon: 50, initial_state: {box: 2},
 noise_std: 0.01, dt: 0.1, derivatives: [v, u - x^3 - v*abs(v)]})");
  const Dataset data = Bursts(*plant, 600);
  const FittedDynamics first =
      FitDynamics(plant->description(), {}, data, {}, 1);
  const FittedDynamics dynamics =
      FitDynamics(plant->description(), {}, data, first, 2);
  EXPECT_TRUE(dynamics.continuous);
  EXPECT_THAT(dynamics.change.picked,
              ElementsAre(Term{"abs(v)", "v"}, Term{"x", "x", "x"}));
}

TEST(Noise, OfASensorIsToldFromThatOfTheProcess) {
  for (const std::string replay : {"true", "false"}) {
    const auto plant = MakePlant(R"(
{A: [[0.9, 0.2], [0, 0.95]], B: [0, 1], Q: 1, R: 1, horizon: 50,
 initial_state: {box: 1}, noise_std: [0.1, 0], measurement_noise_std: [0, 0.5],
 replayable: )" + replay + "}");
    const Description& description = plant->description();
    const Dataset data = Bursts(*plant, 20'000);
    const FittedDynamics dynamics = FitDynamics(description, {}, data, {}, 1);
    const Matrix a = Tangent(description, dynamics,
                             testing::Must(FitLinear(description, {}, data)))
                         .a;
    EXPECT_NEAR(a(1, 1), 0.95, 0.01);
    const Noise noise =
        FitNoise(data, Residuals(description, dynamics, data), a);
    EXPECT_EQ(noise.sensor[0], 0);
    EXPECT_NEAR(noise.sensor[1], 0.5, 0.03);
    EXPECT_NEAR(noise.process.row(0).norm(), 0.1, 0.015);
  }
}

}  // namespace
}  // namespace nlq
