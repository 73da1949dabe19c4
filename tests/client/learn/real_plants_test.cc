// What real plants do, each of which the guided method must cope with.
#include <gmock/gmock.h>

#include <cmath>

#include "client/learn/comparison.h"
#include "client/math/matrix.h"
#include "client/policy_file.h"
#include "common/random.h"
#include "tests/client/support/altered_plant.h"
#include "tests/client/support/optima.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

NLQ_ON_EACH_INSTRUCTION_SET(GuidedCost);
NLQ_ON_EACH_INSTRUCTION_SET(GuidedEndings);
NLQ_ON_EACH_INSTRUCTION_SET(GuidedHorizon);
NLQ_ON_EACH_INSTRUCTION_SET(GuidedBasis);
NLQ_ON_EACH_INSTRUCTION_SET(GuidedScales);
NLQ_ON_EACH_INSTRUCTION_SET(GuidedStarts);

const Policy kOpenLoop{.gains = {0, 0}};

Rival BestKnown(Plant& plant, const std::string& name) {
  return {&plant, Must(ReadPolicyFor(
                      SourcePath("tests/bench/steps/best/" + name + ".json"),
                      plant.description()))};
}

int EndedEarly(Plant& plant, const Policy& policy, int horizon) {
  EpisodeRunner runner(plant);
  return CountEndedEarly(
      Must(RunPolicy(runner, policy, EpisodeSeeds(5, 0, 2000), horizon)));
}

TEST_P(GuidedCost, CrossTermsAndAConstant) {
  const auto plant = Alter(kCart, {.cost = [](Values x, Values u) {
                             return 50 + std::pow(x[0] + 0.5 * x[1], 2) +
                                    0.1 * std::pow(u[0] - x[0], 2);
                           }});
  const Learned learned = Succeeds(*plant);
  EXPECT_NEAR(learned.progress.cost_constant, 50 * 40, 1e-3);
  EXPECT_TRUE(IsNear(SearchGains(*plant, {kOpenLoop}), *plant, learned,
                     kTolerance, 50));
}

TEST_P(GuidedCost, NotQuadratic) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant = Alter(kCart, {.cost = [](Values x, Values u) {
                             return std::log(std::cosh(5 * x[0])) +
                                    std::pow(x[1], 4) + 0.2 * std::abs(u[0]) -
                                    3;
                           }});
  EXPECT_TRUE(IsNear(SearchGains(*plant, {kOpenLoop}), *plant, Succeeds(*plant),
                     2 * kTolerance, -3));
}

// The cheapest policy would overshoot the speed limit, and so stop the costs.
TEST_P(GuidedEndings, LeavingAPublishedLimitIsNotCheap) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant = MakePlant(Replaced(kCart, "Q: 1", "Q: [30, 0.1]") +
                               "state_limit: [5, 1.5]");
  const Learned learned = Succeeds(*plant);
  EXPECT_GT(EndedEarly(*plant, learned.progress.start.value(), 40), 200);
  EXPECT_LE(EndedEarly(*plant, learned.policy(), 40), 4);
}

TEST_P(GuidedEndings, NorIsAnUnpublishedOne) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant =
      Alter(Replaced(kCart, "Q: 1", "Q: [30, 0.1]"),
            {.terminates = [](Values x) { return std::abs(x[1]) > 1.5; }});
  EXPECT_LE(EndedEarly(*plant, Succeeds(*plant).policy(), 40), 10);
}

TEST_P(GuidedHorizon, TooShortAOneStillGivesAPolicyThatHolds) {
  const auto plant = MakePlant(
      Replaced(ExampleText("laplacian"), "horizon: 300", "horizon: 20"));
  const Learned learned = Succeeds(*plant, StaticLinear());
  EXPECT_THAT(learned.notes(), HasSubstr("the horizon is too short"));
  const Matrix a{{1.01, 0.01, 0}, {0.01, 1.01, 0.01}, {0, 0.01, 1.01}};
  EXPECT_LT(SpectralRadius(a - FromRows(learned.policy().gains, 3)), 0.999);
  EXPECT_LT(MeanCost(*plant, learned.policy(), 20, 2000),
            0.9 * MeanCost(*plant, learned.progress.start.value(), 20, 2000));
}

TEST_P(GuidedHorizon, IsChosenFromHowFastTheLoopSettles) {
  const auto fast = Alter(kCart, {.publishes_horizon = false});
  const auto slow = Alter(Replaced(kCart, "dt: 0.15", "dt: 0.03"),
                          {.publishes_horizon = false});
  const Learned learned = Succeeds(*fast);
  const int horizon = learned.progress.horizon;
  EXPECT_THAT(learned.notes(), HasSubstr("publishes no horizon"));
  EXPECT_NEAR(Succeeds(*slow).progress.horizon, 5 * horizon, horizon);
  EXPECT_LT(MeanCost(*fast, learned.policy(), 4 * horizon, 64),
            1.001 * MeanCost(*fast, learned.policy(), horizon, 64));
}

TEST_P(GuidedHorizon, YieldsToThePlantsTimeLimit) {
  const auto plant = Alter(kCart, {.time_limit = 30});
  const Learned learned = Succeeds(*plant);
  EXPECT_EQ(learned.progress.horizon, 30);
  EXPECT_TRUE(IsNear(SearchGains(*plant, {.from = kOpenLoop, .horizon = 30}),
                     *plant, learned));
}

TEST_P(GuidedBasis, AnOffsetIsAddedOnlyIfTheDataShowOne) {
  EXPECT_THAT(Succeeds(*MakePlant(kCart + "noise_std: 0.02")).policy().basis,
              Not(Contains("1")));
  const auto plant = MakePlant(Replaced(kCart, "u - 0.2", "u - 0.3 - 0.2") +
                               "noise_std: 0.02");
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.policy().basis, Contains("1"));
  EXPECT_THAT(learned.notes(), HasSubstr("offset"));
  EXPECT_TRUE(
      IsNear(SearchGains(*plant, {{{"1"}, {0, 0, 0}}}), *plant, learned));
}

TEST_P(GuidedBasis, RedundantAndUselessTermsDoNoHarm) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant = ExamplePlant("pendulum");
  const auto cost = [&](const LearnOptions& options) {
    return MeanCost(*plant, Succeeds(*plant, options).policy(), 100, 2000);
  };
  EXPECT_LT(cost({.basis = {{"sin(theta) - theta", "sin(theta)", "2*omega", "0",
                             "sin(theta) - theta", "cos(7*omega)"}}}),
            1.001 * cost({}));
}

TEST_P(GuidedBasis, AutoRecoversMostOfWhatTheGivenOneGains) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant = ExamplePlant("pendulum");
  const auto cost = [&](const Learned& learned) {
    return MeanCost(*plant, learned.policy(), 100, 4000);
  };
  const double linear =
      cost(Succeeds(*plant, {.basis = std::vector<std::string>()}));
  const Learned chosen = Succeeds(*plant, {.auto_basis = true});
  EXPECT_GT(linear - cost(chosen), 0.8 * (linear - cost(Succeeds(*plant))));
  EXPECT_THAT(chosen.notes(),
              HasSubstr("chose: " + chosen.policy().basis.at(0)));
}

TEST_P(GuidedCost, HuntingAboutADeadZoneIsNoFailure) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant = MakePlant(ExampleText("textbook/servo"));
  const Learned learned = Succeeds(*plant);
  EXPECT_TRUE(IsNear(BestKnown(*plant, "servo"), *plant, learned));
}

TEST_P(GuidedScales, ActionsOfAnySize) {
  const double best = MeanCost(*MakePlant(kCart),
                               Succeeds(*MakePlant(kCart)).policy(), 40, 1000);
  for (const auto& [gain, weight] : {std::pair("1e7*u - 0.2", "R: 1.0e+13"),
                                     std::pair("1e-7*u - 0.2", "R: 1.0e-15")}) {
    const auto plant =
        MakePlant(Replaced(Replaced(kCart, "u - 0.2", gain), "R: 0.1", weight));
    EXPECT_NEAR(MeanCost(*plant, Succeeds(*plant).policy(), 40, 1000) / best, 1,
                1e-3);
  }
}

TEST_P(GuidedStarts, OnlyOneAndNoNoise) {
  if (SkipsSlowTests()) GTEST_SKIP();
  for (const char* replay : {"replayable: true", "replayable: false"}) {
    const auto plant =
        Alter(ExampleText("cartpole") + replay, {.start = {0, 0, 0.3, 0}});
    const Learned learned = Succeeds(*plant);
    EXPECT_LT(learned.steps, 30'000);
    const Policy from = BestKnown(*plant, "cartpole").policy;
    EXPECT_TRUE(IsNear(
        SearchGains(*plant, {.from = from, .episodes = 1}), *plant, learned,
        plant->description().replayable ? kTolerance : kAimOnARig));
  }
}

TEST_P(GuidedStarts, AllAtTheSetpointWithOnlyNoiseToMoveThem) {
  const auto plant = MakePlant(Replaced(kCart, "{box: 1}", "{box: 0}") +
                               "noise_std: [0, 0.1]");
  EXPECT_TRUE(IsNear(SearchGains(*plant, {.from = kOpenLoop, .episodes = 2048}),
                     *plant, Succeeds(*plant)));
}

}  // namespace
}  // namespace nlq::testing
