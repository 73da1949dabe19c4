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
  const FittedDynamics first =
      FitDynamics(plant->description(), {}, data, {}, 1);
  const FittedDynamics dynamics =
      FitDynamics(plant->description(), {}, data, first, 2);
  EXPECT_TRUE(dynamics.continuous);
  EXPECT_THAT(dynamics.change.picked,
              ElementsAre(Term{"abs(v)", "v"}, Term{"x", "x", "x"}));
}

}  // namespace
}  // namespace nlq::testing
