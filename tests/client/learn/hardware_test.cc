// The guided method on plants that may be rigs, which it must not mistreat.
#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "tests/client/support/altered_plant.h"
#include "tests/client/support/optima.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(GuidedHardware);

// A rig is given about 5,000 steps.
constexpr int kMostSteps = 6000;

// Gymnasium's Pendulum-v1, but for the start.
const std::string kGymPendulum = R"yaml(
states: [theta, omega]
actions: [u]
horizon: 200
Q: [1, 0.1]
R: 0.001
action_limit: 2
replayable: false
max_episodes: 1
next:
  - atan2(sin(theta + 0.05*max(-8, min(8, omega + 0.75*sin(theta) + 0.15*u))), cos(theta + 0.05*max(-8, min(8, omega + 0.75*sin(theta) + 0.15*u))))
  - max(-8, min(8, omega + 0.75*sin(theta) + 0.15*u))
)yaml";

double GymCost(Values x, Values u) {
  return x[0] * x[0] + 0.1 * x[1] * x[1] + 0.001 * std::min(u[0] * u[0], 4.0);
}

TEST_P(GuidedHardware, HoldsAPendulumUpright) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const std::string text = kGymPendulum + "initial_state: {box: 0.3}";
  const Learned learned =
      Succeeds(*Alter(text, {.cost = GymCost, .float32 = true}));
  EXPECT_LT(learned.steps, kMostSteps);
  const auto judge =
      Alter(Replaced(text, "replayable: false\nmax_episodes: 1\n", ""),
            {.cost = GymCost});
  const Policy lqr = LqrPolicy(Matrix{{1.0375, 0.05}, {0.75, 1}},
                               Vector{{0.0075, 0.15}}, Vector{{1, 0.1}}, 0.001);
  EXPECT_TRUE(IsNear(SearchGains(*judge, {.from = lqr, .episodes = 64}), *judge,
                     learned, kAimOnARig));
}

TEST_P(GuidedHardware, ClaimsNoOptimumOfASwingUp) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const auto plant =
      Alter(kGymPendulum + "initial_state: {box: [3.14159, 1]}",
            {.cost = GymCost, .time_limit = 200, .float32 = true});
  const Learned learned = Learn(*plant);
  ASSERT_EQ(Message(learned.status), "");
  EXPECT_NE(learned.verdict().status, Verdict::kConverged);
  EXPECT_LT(learned.steps, kMostSteps);
}

TEST_P(GuidedHardware, ANoisyRigGetsFewStepsUnlessTheToleranceAsksForMore) {
  if (SkipsSlowTests()) GTEST_SKIP();
  const std::string text = ExampleText("noisy-sensors");
  const auto rig = MakePlant(text + "replayable: false");
  const Learned learned = Succeeds(*rig, StaticLinear());
  EXPECT_LT(learned.steps, kMostSteps);
  const auto judge = MakePlant(text);
  const Policy lqr = LqrPolicy(Matrix{{1.0015, 0.01}, {0.3, 1.0015}},
                               Vector{{5e-5, 0.01}}, Vector{{10, 0.1}}, 0.01);
  EXPECT_TRUE(
      IsNear(SearchGains(*judge, {.from = lqr}), *judge, learned, kAimOnARig));

  LearnOptions finer = StaticLinear();
  finer.tolerance /= 3;
  EXPECT_GT(Succeeds(*rig, finer).steps, 2 * learned.steps);
}

TEST_P(GuidedHardware, ARigIsStartedAboutFiftyTimesThoughEpisodesAreShort) {
  std::atomic<int> transitions = 0;
  const auto rig = Alter(
      "{A: 0.9, B: 1, Q: 1, R: 1, horizon: 20, initial_state: {box: 1}, "
      "noise_std: 0.2, replayable: false}",
      {.watch = [&](Values, Values) { ++transitions; }});
  const Learned learned = Succeeds(*rig);
  // Each start counts as one more plant step.
  EXPECT_LE(learned.steps - transitions, 60);
}

TEST_P(GuidedHardware, WithAStartTheRigNeverRunsOpenLoop) {
  std::atomic<int> falls = 0;
  std::atomic<int> unopposed = 0;
  const auto plant = Alter(R"(
horizon: 30
initial_state: {box: 1}
Q: 1
R: 1
replayable: false
A: [[3]]
B: [[1]]
)",
                           {.watch = [&](Values x, Values u) {
                             if (std::abs(x[0]) > 4) ++falls;
                             if (std::abs(x[0]) > 0.8 && u[0] / x[0] > -1)
                               ++unopposed;
                           }});
  const Learned learned = Succeeds(*plant, {.start = Policy{.gains = {2.4}}});
  EXPECT_EQ(falls, 0);
  EXPECT_EQ(unopposed, 0);
  EXPECT_NEAR(learned.policy().gains[0], 2.7033, 0.01);
}

TEST_P(GuidedHardware, KeepsToTheLimitsAndNearTheStarts) {
  std::atomic<int> outside = 0;
  const auto plant = Alter(
      Replaced(kCart, "R: 0.1", "R: 100") + "action_limit: {min: -1, max: 0.8}",
      {.watch = [&](Values x, Values u) {
        if (u[0] < -1 || u[0] > 0.8 || std::abs(x[0]) > 6) ++outside;
      }});
  Succeeds(*plant);
  EXPECT_EQ(outside, 0);
}

}  // namespace
}  // namespace nlq::testing
