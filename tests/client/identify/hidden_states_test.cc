#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "client/identify/deviance_slopes.h"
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

Predictor RandomPredictor(Index order, Index outputs) {
  const Matrix a = Normals(order, order, 1);
  const Matrix identity = Matrix::Identity(outputs, outputs);
  return {.a = 0.6 / SpectralRadius(a) * a,
          .b = Beside(0.03 * Normals(order, outputs, 2), Normals(order, 2, 3)),
          .c = Normals(outputs, order, 4),
          .innovation = identity,
          .contrast = identity / 4,
          .initial = Matrix::Identity(order, order)};
}

// Of the plant that `truth` predicts, under white actions.
std::vector<Record> RecordsOf(const Predictor& truth, int count, Index steps) {
  std::vector<Record> records;
  for (int r = 0; r < count; ++r) {
    Matrix inputs = Normals(truth.b.cols(), steps + r, 100 + r);
    Vector x = Normals(truth.order(), 1, 200 + r);
    for (auto column : inputs.colwise()) {
      column.head(truth.c.rows()) += truth.c * x;
      x = truth.a * x + truth.b * column;
    }
    records.push_back({inputs});
  }
  return records;
}

TEST_P(HiddenStates, TheAdjointGivesTheSlopesOfTheDeviance) {
  const Predictor predictor = RandomPredictor(3, 2);
  std::vector<Record> records = RecordsOf(predictor, 3, 20);
  records[1].contrast = true;
  const DevianceSlopes slopes(predictor, records, {predictor, records});
  for (const auto& [matrix, slope] :
       {std::pair(&Predictor::a, slopes.a), std::pair(&Predictor::b, slopes.b),
        std::pair(&Predictor::c, slopes.c)}) {
    const Matrix step = 1e-5 * Normals(slope.rows(), slope.cols(), 5);
    const auto deviance = [&](double sign) {
      Predictor moved = predictor;
      moved.*matrix += sign * step;
      return Innovations(moved, records).deviance;
    };
    EXPECT_NEAR(
        (deviance(1) - deviance(-1)) / 4 / slope.cwiseProduct(step).sum(), 1,
        1e-5);
  }
}

// The likeliest predictor is at least as likely as the true one.
TEST_P(HiddenStates, ALargePredictorIsRefinedPastTheTruth) {
  Predictor truth = RandomPredictor(10, 8);
  const std::vector<Record> records = RecordsOf(truth, 10, 100);
  const ErrorFloor floor{Vector::Constant(8, 1e-4), Vector::Constant(8, 1e-4)};
  Predictor guess = truth;
  guess.a *= 0.8;
  guess.b += 0.01 * Normals(10, 10, 6);
  guess.c += 0.1 * Normals(8, 10, 7);
  const double of_truth = MinimisePredictionError(records, floor, 0, truth);
  ASSERT_GT(MinimisePredictionError(records, floor, 0, guess), of_truth + 1000);
  EXPECT_LT(MinimisePredictionError(records, floor, 25, guess), of_truth);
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
