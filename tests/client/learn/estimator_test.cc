#include "client/learn/estimator.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "tests/client/support/altered_plant.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::DoubleNear;
using testing::MakePlant;
using testing::Must;
using ::testing::Pointwise;

constexpr int kHorizon = 5;
constexpr char kLinear[] = R"(
A: [[0.9, 0.3], [-0.2, 0.7]]
B: [[0.2], [0.5]]
Q: [1, 2]
R: 0.5
initial_state: {sphere: 1}
)";

// On the unit circle E x x' = I / 2, so the two axes give the expected cost.
double ExactCost(double k0, double k1) {
  double cost = 0;
  for (auto [x0, x1] : {std::array{1.0, 0.0}, std::array{0.0, 1.0}}) {
    for (int t = 0; t < kHorizon; ++t) {
      const double u = -k0 * x0 - k1 * x1;
      cost += (x0 * x0 + 2 * x1 * x1 + 0.5 * u * u) / 2;
      const double next = 0.9 * x0 + 0.3 * x1 + 0.2 * u;
      x1 = -0.2 * x0 + 0.7 * x1 + 0.5 * u;
      x0 = next;
    }
  }
  return cost;
}

Policy Start() { return {.gains = {-0.3, 0.1}}; }

std::vector<double> ExactGradient() {
  constexpr double kH = 1e-6;
  return {(ExactCost(-0.3 + kH, 0.1) - ExactCost(-0.3 - kH, 0.1)) / (2 * kH),
          (ExactCost(-0.3, 0.1 + kH) - ExactCost(-0.3, 0.1 - kH)) / (2 * kH)};
}

GradientEstimate EstimateOn(const std::string& yaml, GradientRequest request) {
  const auto plant = MakePlant(yaml);
  EpisodeRunner runner(*plant);
  request.tariff = {.ceiling = 1000, .horizon = kHorizon};
  return Must(EstimateGradient(runner, Start(), request));
}

// Each tolerance is about four standard errors, and under 4% of an entry.
TEST(Estimator, OnePointMeanIsTheExactGradient) {
  const GradientEstimate estimate =
      EstimateOn(kLinear, {.directions = 2'000'000, .radius = 0.1});
  EXPECT_THAT(estimate.gradient, Pointwise(DoubleNear(0.25), ExactGradient()));
  EXPECT_NEAR(estimate.mean_charge, ExactCost(-0.3, 0.1), 0.2);
}

TEST(Estimator, TwoPointMeanIsTheExactGradient) {
  EXPECT_THAT(EstimateOn(kLinear, {.estimator = Estimator::kTwoPoint,
                                   .directions = 200'000,
                                   .radius = 1e-4})
                  .gradient,
              Pointwise(DoubleNear(0.08), ExactGradient()));
}

TEST(Estimator, CoordinatesPreconditionTheGradient) {
  // The mean is left left' g right' right.
  const std::vector<double> g = ExactGradient();
  const std::vector<double> expected = {g[0] + 0.5 * g[1],
                                        0.5 * g[0] + 0.5 * g[1]};
  EXPECT_THAT(EstimateOn(kLinear, {.estimator = Estimator::kTwoPoint,
                                   .directions = 200'000,
                                   .radius = 1e-4,
                                   .coordinates = {{0.5}, {2, 1, 0, 1}}})
                  .gradient,
              Pointwise(DoubleNear(0.12), expected));
}

TEST(Estimator, DoesNotDependOnHowTheBatchIsCut) {
  const GradientRequest request{
      .estimator = Estimator::kTwoPoint, .directions = 5001, .radius = 0.1};
  EXPECT_EQ(
      EstimateOn(kLinear, request).gradient,
      EstimateOn(std::string(kLinear) + "max_episodes: 7", request).gradient);
}

// Any action above 0.35 blows this plant up, and larger gains avoid that.
TEST(Estimator, DivergedEpisodesPointAwayAndStayBounded) {
  const std::string cliff = R"yaml(
states: [a, b]
actions: [u]
next: ["0.5*a + 1e200*max(0, abs(u) - 0.35)", "0.5*b"]
Q: 1
R: 1e-6
initial_state: {sphere: 1}
)yaml";
  for (const Estimator kind : {Estimator::kOnePoint, Estimator::kTwoPoint}) {
    const GradientEstimate estimate = EstimateOn(
        cliff, {.estimator = kind, .directions = 4000, .radius = 0.1});
    EXPECT_GT(estimate.lost_share, 0.01);
    EXPECT_LT(estimate.gradient[0], 0);
    EXPECT_GT(estimate.gradient[0], -2 * 2000 / 0.1);
  }
}

TEST(Comparison, EndingEarlyIsNeverCheap) {
  const RolloutResult whole{.costs = {5, 7, 6},
                            .endings = std::vector(3, Ending::kHorizon),
                            .steps = {10, 10, 10}};
  const RolloutResult quits{
      .costs = {0.1, 1, NAN},
      .endings = {Ending::kTerminated, Ending::kTruncated, Ending::kDiverged},
      .steps = {1, 10, 8}};
  const Comparison comparison = Compare(quits, whole, 10);
  EXPECT_EQ(comparison.newly_lost, 2);
  EXPECT_GT(comparison.change.mean, 7);
  EXPECT_GT(comparison.Evidence(), 100);
  EXPECT_LT(Compare(whole, quits, 10).Evidence(), 0);

  const Tariff tariff = Tariff::From(whole, 10);
  EXPECT_GT(tariff.MeanCost(quits).value().mean, 7);
  EXPECT_GT(tariff.Charge(quits, 0), tariff.Charge(quits, 2));
}

TEST(Gradient, CountsACrashAsLostThoughThePlantHasAGoal) {
  const auto plant = testing::Alter(
      "{A: 1.1, B: 1, Q: 1, R: 1, initial_state: {box: 1}}",
      {.terminates = [](auto x) { return x[0] < 0.02 || x[0] > 2; },
       .start = {1}});
  EpisodeRunner runner(*plant);
  const auto lost_share = [&](double gain) {
    return Must(EstimateGradient(runner, {.gains = {gain}},
                                 {.estimator = Estimator::kTwoPoint,
                                  .directions = 150,
                                  .radius = 0.01,
                                  .tariff = {.ceiling = 100,
                                             .horizon = 30,
                                             .has_goal = true}}))
        .lost_share;
  };
  EXPECT_EQ(lost_share(0.6), 0);
  EXPECT_EQ(lost_share(0), 1);
}

}  // namespace
}  // namespace nlq
