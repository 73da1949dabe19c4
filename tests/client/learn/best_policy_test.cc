// Which policy a guided run would return, at each stage.
#include <gtest/gtest.h>

#include "client/learn/guided.h"
#include "tests/client/support/altered_plant.h"
#include "tests/client/support/optima.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(BestPolicy);

TEST_P(BestPolicy, IsTheUsersStartUntilFreshDataBearTheFitOut) {
  const auto plant = MakePlant(
      "{A: [[1.1]], B: [[1]], Q: 1, R: 1, horizon: 30, initial_state: {box: "
      "1}}");
  const Policy start{.gains = {0.2}};
  EpisodeRunner runner(*plant);
  const auto method = MakeGuidedMethod({.seed = Seed(), .start = start});
  Progress progress;
  const auto advance = [&] {
    EXPECT_TRUE(method->Advance(runner, progress).ok());
    ++progress.iteration;
  };
  advance();
  advance();
  EXPECT_NE(progress.iterate, start);
  EXPECT_EQ(progress.best, start);
  advance();
  EXPECT_NEAR(progress.best.value().gains[0], 0.7034, 1e-3);
}

TEST_P(BestPolicy, IsTheUsersStartIfTheBudgetCantCheckAnother) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant =
      MakePlant(ExampleText("pendulum") +
                "replayable: false\nmeasurement_noise_std: 0.05");
  const Policy start = Learn(*MakePlant(ExampleText("pendulum"))).policy();
  EXPECT_EQ(Learn(*plant, {.max_steps = 300, .start = start}).policy(), start);
}

TEST_P(BestPolicy, IsTheCheapestThoughNoneComesToRest) {
  // The actuator has no effect near 0, so every policy hunts.
  const auto plant = MakePlant(R"(
{next: [1.02*x0 + 0.1*u0^3], Q: 1, R: 0.1, horizon: 50,
 initial_state: {box: 2}})");
  const Learned learned = Succeeds(*plant);
  EXPECT_LT(MeanCost(*plant, learned.policy(), 50, 4000),
            1.02 * MeanCost(*plant, {.gains = {1.7}}, 50, 4000));
}

}  // namespace
}  // namespace nlq::testing
