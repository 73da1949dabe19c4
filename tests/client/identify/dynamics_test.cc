#include "client/identify/dynamics.h"

#include <gmock/gmock.h>

#include "tests/client/support/bursts.h"
#include "tests/client/support/learning.h"

namespace nlq::testing {
namespace {

using ::testing::ElementsAre;

NLQ_ON_EACH_INSTRUCTION_SET(Dynamics);

TEST_P(Dynamics, FindsTheTermsOfALawInContinuousTime) {
  const auto plant = MakePlant(R"(
{states: [x, v], actions: [u], Q: 1, R: 1, horizon: 50, initial_state: {box: 2},
 noise_std: 0.01, dt: 0.1, derivatives: [v, u - x^3 - v*abs(v)]})");
  const Dataset data = Bursts(*plant, 600, 8, Seed());
  // Each round of a run goes on with the search, and a run has at least three.
  FittedDynamics dynamics = FitDynamics(plant->description(), {}, data, {}, 0);
  for (uint64_t round = 1; round <= 3; ++round) {
    dynamics = FitDynamics(plant->description(), {}, data, dynamics, round);
  }
  EXPECT_TRUE(dynamics.continuous);
  EXPECT_THAT(dynamics.change.picked,
              ElementsAre(Term{"abs(v)", "v"}, Term{"x", "x", "x"}));
}

TEST_P(Dynamics, FindsATermThatPairsOfEpisodesCancel) {
  const auto plant = MakePlant(R"(
{states: [x, a, b], actions: [u], Q: [1, 0, 0], R: 1, horizon: 50,
 initial_state: {box: 1}, next: [0.9*x + u + 0.2*a*b, a, b]})");
  const Dataset data = Bursts(*plant, 600, 8, Seed());
  const FittedDynamics plain =
      FitDynamics(plant->description(), {}, data, {}, 0);
  EXPECT_THAT(
      FitDynamics(plant->description(), {}, data, plain, 1).change.picked,
      ElementsAre(Term{"a", "b"}));
}

}  // namespace
}  // namespace nlq::testing
