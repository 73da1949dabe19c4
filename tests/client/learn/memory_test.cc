// Plants with hidden states. Here those start at 0 and have no noise, so a
// controller with memory can do as well as one that measures them.
#include <gmock/gmock.h>

#include "tests/client/support/altered_plant.h"
#include "tests/client/support/optima.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

using ::testing::HasSubstr;

NLQ_ON_EACH_INSTRUCTION_SET(GuidedMemory);

TEST_P(GuidedMemory, ADelayWorksAndIsNamed) {
  const std::string text = R"(
states: [x, v, pending]
actions: [u]
horizon: 50
initial_state: {box: [1, 1, 0]}
Q: [1, 0.1, 0]
R: 0.1
A: [[1, 0.1, 0], [0.3, 0.95, 0.1], [0, 0, 0]]
B: [0, 0, 1]
)";
  const auto plant = Alter(text, {.hidden_states = 1});
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.notes(), HasSubstr("1 step of dead time"));
  const Policy lqr = LqrPolicy(Matrix{{1, 0.1, 0}, {0.3, 0.95, 0.1}, {0, 0, 0}},
                               Vector{{0, 0, 1}}, Vector{{1, 0.1, 0}}, 0.1);
  EXPECT_TRUE(IsNear({MakePlant(text).get(), lqr}, *plant, learned));
}

TEST_P(GuidedMemory, AnActuatorsLagIsMadeUpFor) {
  const std::string room = R"(
states: [warmth, radiator]
actions: [u]
horizon: 80
initial_state: {box: [3, 0]}
Q: [1, 0]
R: 0.05
next: [0.99*warmth + 0.1*radiator, 0.85*radiator + 0.15*u]
)";
  const std::string pole = R"(
states: [x, v, force]
actions: [u]
horizon: 80
initial_state: {box: [0.5, 0.5, 0]}
Q: [1, 0.1, 0]
R: 0.05
action_limit: 10
next: [x + 0.05*v, v + 0.05*(4*sin(x) + 0.75*force + 0.25*u), 0.75*force + 0.25*u]
)";
  const Policy for_room = LqrPolicy(Matrix{{0.99, 0.1}, {0, 0.85}},
                                    Vector{{0, 0.15}}, Vector{{1, 0}}, 0.05);
  const Policy for_pole =
      LqrPolicy(Matrix{{1, 0.05, 0}, {0.2, 1, 0.0375}, {0, 0, 0.75}},
                Vector{{0, 0.0125, 0.25}}, Vector{{1, 0.1, 0}}, 0.05);
  for (const auto& [text, lqr] :
       {std::pair(room, for_room), {pole, for_pole}}) {
    SCOPED_TRACE(text);
    const auto measured = MakePlant(text);
    const Rival optimum =
        SearchGains(*measured, {.from = lqr, .episodes = 256});
    const auto simulator = Alter(text, {.hidden_states = 1});
    const auto rig = Alter(text + "replayable: false", {.hidden_states = 1});
    const Learned learned = Succeeds(*simulator);
    EXPECT_THAT(learned.notes(), HasSubstr("of memory"));
    EXPECT_TRUE(IsNear(optimum, *simulator, learned));
    EXPECT_TRUE(IsNear(optimum, *simulator, Succeeds(*rig), kAimOnARig));
  }
}

constexpr char kSwingingLoad[] = R"(
states: [x, v, load]
actions: [u]
horizon: 40
initial_state: {box: [1, 1, 0]}
Q: [1, 0.1, 0]
R: 0.1
next: [x + 0.15*v, v + 0.15*(u + load), 0.8*load + 0.6*x]
)";

TEST_P(GuidedMemory, AnUnmeasuredStateIsNamedAndDoesNotChangeTheEnd) {
  const auto plant = Alter(kSwingingLoad, {.hidden_states = 1});
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.notes(), HasSubstr("1 hidden state"));
  const Policy lqr =
      LqrPolicy(Matrix{{1, 0.15, 0}, {0, 1, 0.15}, {0.6, 0, 0.8}},
                Vector{{0, 0.15, 0}}, Vector{{1, 0.1, 0}}, 0.1);
  EXPECT_TRUE(IsNear({MakePlant(kSwingingLoad).get(), lqr}, *plant, learned));
}

TEST_P(GuidedMemory, WithNoneAllowedTheBestStaticGainIsFound) {
  const auto plant = Alter(kSwingingLoad, {.hidden_states = 1});
  const Learned learned = Succeeds(*plant, StaticLinear());
  EXPECT_EQ(learned.policy().memory.size(), 0);
  EXPECT_THAT(learned.policy().basis, ::testing::IsEmpty());
  EXPECT_TRUE(
      IsNear(SearchGains(*plant, {{.gains = {0, 0}}}), *plant, learned));
}

TEST_P(GuidedMemory, ResumingAfterEveryIterationChangesNothing) {
  const auto plant = Alter(R"(
states: [x, force]
actions: [u]
horizon: 20
initial_state: {box: [1, 0]}
Q: [1, 0]
R: 0.1
dt: 0.2
substeps: 2
derivatives: [u + force, 2*(x - force)]
)",
                           {.hidden_states = 1});
  const Learned straight = Learn(*plant);
  const Learned resumed = Learn(*plant, {}, /*reload=*/true);
  EXPECT_EQ(resumed.policy(), straight.policy());
  EXPECT_EQ(resumed.steps, straight.steps);
}

}  // namespace
}  // namespace nlq::testing
