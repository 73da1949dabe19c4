#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "client/identify/prediction_error.h"
#include "client/learn/linear_start.h"
#include "tests/client/support/altered_plant.h"
#include "tests/client/support/bursts.h"
#include "tests/client/support/learning.h"
#include "tests/client/support/optima.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(HiddenStates);

std::string Rows(const Matrix& matrix) {
  std::ostringstream text;
  text << matrix.format(
      {6, Eigen::DontAlignCols, ",", ",", "[", "]", "[", "]"});
  return text.str();
}

TEST_P(HiddenStates, AreNotImaginedOnALargeNoisyPlant) {
  for (const int n : {12, 100}) {
    const auto plant = MakePlant(
        "{Q: 1, R: 1, horizon: 20, initial_state: {box: 1}, noise_std: 0.05, "
        "A: " +
        Rows(0.7 / std::sqrt(n) * Normals(n, n, 1)) +
        ", B: " + Rows(0.1 * Normals(n, n / 5, 2)) + "}");
    const Dataset data = Bursts(*plant, 600, 20, Seed());
    EXPECT_FALSE(
        Must(ModelOf(plant->description(), {}, data, Seed())).equations.hidden)
        << n;
  }
}

TEST_P(HiddenStates, OfAnExactPlantHaveItsOrderAndPulseResponse) {
  const Matrix a{{0.9, 0.5, 0}, {-0.2, 0.8, 0.5}, {0, 0, 0.3}};
  const auto plant = Alter(
      "{B: [0, 0, 1], Q: [1, 0, 0], R: 1, horizon: 40, "
      "initial_state: {box: 1}, A: " +
          Rows(a) + "}",
      {.hidden_states = 2});
  const Model model = Must(ModelOf(plant->description(), {},
                                   Bursts(*plant, 2000, 40, Seed()), Seed()));
  ASSERT_TRUE(model.equations.hidden);
  EXPECT_EQ(model.equations.hidden->order(), 3);
  Vector truth = Vector::Unit(3, 2);
  Vector found = model.linear.b;
  for (int t = 0; t < 30; ++t) {
    EXPECT_NEAR(found[0], truth[0], 1e-3) << t;
    truth = a * truth;
    found = model.linear.a * found;
  }
}

// The best predictor is the Kalman filter, whose errors have the covariance
// P + V. From N steps, a variance has a relative error of sqrt(2 / N).
TEST_P(HiddenStates, TellASensorsNoiseFromThatOfTheProcess) {
  constexpr int kRows = 8000;
  const Matrix a{{0.9, 0.2}, {0, 0.95}};
  const Matrix sensors = Vector{{0.01, 0.25}}.asDiagonal();
  const Matrix errors =
      sensors + RiccatiValue(a.transpose(), Matrix::Identity(2, 2),
                             Vector{{0.04, 0.0025}}.asDiagonal(), sensors);
  for (const std::string replay : {"true", "false"}) {
    const auto plant = MakePlant(
        "{B: [0, 1], Q: 1, R: 1, horizon: 50, initial_state: {box: 1}, "
        "noise_std: [0.2, 0.05], "
        "measurement_noise_std: [0.1, 0.5], A: " +
        Rows(a) + ", replayable: " + replay + "}");
    const Model model = Must(ModelOf(
        plant->description(), {}, Bursts(*plant, kRows, 50, Seed()), Seed()));
    ASSERT_TRUE(model.equations.hidden);
    EXPECT_NEAR(SpectralRadius(model.linear.a), 0.95, 0.01);
    for (int i = 0; i < 2; ++i) {
      // The two episodes of a pair share their noise.
      EXPECT_NEAR(model.equations.hidden->innovation(i, i) / errors(i, i), 1,
                  4 * std::sqrt(4.0 / kRows))
          << replay;
    }
  }
}

// x' = 0.9 x + u + 0.5 e and y = x + e, in closed loop, from a poor first
// guess.
TEST_P(HiddenStates, PredictionErrorsLeadToAKnownSystem) {
  constexpr int kEpisodes = 40;
  constexpr int kSteps = 200;
  std::vector<Record> records;
  for (int e = 0; e < kEpisodes; ++e) {
    const Matrix draws = Normals(2, kSteps, Seed() * kEpisodes + e);
    Matrix inputs(2, kSteps);
    double x = e % 2 == 0 ? 2 : -2;
    for (int t = 0; t < kSteps; ++t) {
      const double y = x + draws(0, t);
      const double u = draws(1, t) - 0.3 * y;
      inputs.col(t) << y, u;
      x = 0.9 * x + u + 0.5 * draws(0, t);
    }
    records.push_back({inputs});
  }
  const Matrix one{{1}};
  Predictor found{.a = Matrix{{0.1}},
                  .b = Matrix{{0.1, 0.3}},
                  .c = one,
                  .innovation = one,
                  .contrast = one,
                  .initial = one};
  EXPECT_TRUE(std::isfinite(MinimisePredictionError(
      records, {Vector{{1e-6}}, Vector{{1e-6}}}, 50, found)));
  // No standard error here is above sqrt(2 / N), and these don't depend on the
  // scale of x.
  const double allowed = 4 * std::sqrt(2.0 / (kEpisodes * kSteps));
  const Matrix cb = found.c * found.b;
  EXPECT_NEAR(found.a(0, 0), 0.9 - 0.5, allowed);
  EXPECT_NEAR(cb(0, 0), 0.5, allowed);
  EXPECT_NEAR(cb(0, 1), 1, allowed);
  EXPECT_NEAR(found.innovation(0, 0), 1, allowed);
}

}  // namespace
}  // namespace nlq::testing
