// What real plants do, each of which the guided method must cope with.
#include <gmock/gmock.h>

#include <cmath>

#include "client/learn/comparison.h"
#include "client/math/matrix.h"
#include "common/random.h"
#include "tests/client/guided/altered_plant.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Also leaves both gaps in the report of --gtest_output, for docs/method.md.
void ExpectOnlyTheCorrectionGetsThere(Plant& plant, const Learned& learned) {
  const auto cost = [&](const Policy& policy) {
    return MeanCost(plant, policy, learned.progress.horizon, 1024);
  };
  const double gap = GapToSearch(plant, learned);
  const double uncorrected =
      (1 + gap) * cost(learned.fit_alone) / cost(learned.policy()) - 1;
  EXPECT_LT(gap, 1e-3);
  EXPECT_GT(uncorrected, 5e-3);
  ::testing::Test::RecordProperty(
      "gaps", absl::StrCat(uncorrected, " then ", gap, " in ", learned.steps));
}

int EndedEarly(Plant& plant, const Policy& policy, int horizon) {
  EpisodeRunner runner(plant);
  return CountEndedEarly(
      Must(RunPolicy(runner, policy, EpisodeSeeds(5, 0, 2000), horizon)));
}

TEST(GuidedCost, CrossTermsAndAConstant) {
  const auto plant = Alter(kCart, {.cost = [](Values x, Values u) {
                             return 50 + std::pow(x[0] + 0.5 * x[1], 2) +
                                    0.1 * std::pow(u[0] - x[0], 2);
                           }});
  const Learned learned = Succeeds(*plant);
  EXPECT_NEAR(learned.progress.cost_constant, 50 * 40, 1e-3);
  EXPECT_LT(GapToSearch(*plant, learned, 50), 1e-3);
}

TEST(GuidedCost, NotQuadratic) {
  const auto plant = Alter(kCart, {.cost = [](Values x, Values u) {
                             return std::log(std::cosh(5 * x[0])) +
                                    std::pow(x[1], 4) + 0.2 * std::abs(u[0]) -
                                    3;
                           }});
  EXPECT_LT(GapToSearch(*plant, Succeeds(*plant), -3), 2e-3);
}

// The cheapest policy would overshoot the speed limit, and so stop the costs.
TEST(GuidedEndings, LeavingAPublishedLimitIsNotCheap) {
  const auto plant = MakePlant(Replaced(kCart, "Q: 1", "Q: [30, 0.1]") +
                               "state_limit: [5, 1.5]");
  const Learned learned = Succeeds(*plant);
  EXPECT_GT(EndedEarly(*plant, learned.progress.start.value(), 40), 200);
  EXPECT_LE(EndedEarly(*plant, learned.policy(), 40), 4);
}

TEST(GuidedEndings, NorIsAnUnpublishedOne) {
  const auto plant =
      Alter(Replaced(kCart, "Q: 1", "Q: [30, 0.1]"),
            {.terminates = [](Values x) { return std::abs(x[1]) > 1.5; }});
  EXPECT_LE(EndedEarly(*plant, Succeeds(*plant).policy(), 40), 10);
}

TEST(GuidedHorizon, TooShortAOneStillGivesAPolicyThatSettles) {
  const auto plant = MakePlant(
      Replaced(ExampleText("laplacian"), "horizon: 300", "horizon: 20"));
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.notes(), HasSubstr("the horizon is too short"));
  const Matrix a{{1.01, 0.01, 0}, {0.01, 1.01, 0.01}, {0, 0.01, 1.01}};
  EXPECT_LT(SpectralRadius(a - FromRows(learned.policy().gains, 3)), 0.999);
  EXPECT_LT(MeanCost(*plant, learned.policy(), 20, 2000),
            0.9 * MeanCost(*plant, learned.progress.start.value(), 20, 2000));
}

TEST(GuidedHorizon, IsChosenFromHowFastTheLoopSettles) {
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

TEST(GuidedHorizon, YieldsToThePlantsTimeLimit) {
  const auto plant = Alter(kCart, {.time_limit = 30});
  const Learned learned = Succeeds(*plant);
  EXPECT_EQ(learned.progress.horizon, 30);
  EXPECT_LT(GapToSearch(*plant, learned), 1e-3);
}

TEST(GuidedSensors, NoiseThatNoSeedReplays) {
  const std::string text = ExampleText("noisy-sensors");
  const auto judge = MakePlant(text);
  const Learned learned = Succeeds(*MakePlant(text + "replayable: false"));
  EXPECT_LT(GapToSearch(*judge, learned), 5e-3);
}

TEST(GuidedMemory, ADelayWorksAndIsNamed) {
  const auto plant = Alter(R"(
states: [x, v, pending]
actions: [u]
horizon: 50
initial_state: {box: [1, 1, 0]}
Q: [1, 0.1, 0]
R: 0.1
A: [[1, 0.1, 0], [0.3, 0.95, 0.1], [0, 0, 0]]
B: [0, 0, 1]
)",
                           {.hidden_states = 1});
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.notes(), HasSubstr("delayed by a step"));
  EXPECT_LT(GapToSearch(*plant, learned), 1e-3);
}

TEST(GuidedMemory, AnActuatorsLagWorksAndIsNamed) {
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
  for (const std::string& text : {room, pole}) {
    for (const char* replay : {"replayable: true", "replayable: false"}) {
      const auto plant = Alter(text + replay, {.hidden_states = 1});
      const Learned learned = Succeeds(*plant);
      EXPECT_THAT(learned.notes(), HasSubstr("isn't measured"));
      EXPECT_LT(
          GapToSearch(*Alter(text, {.hidden_states = 1}), learned, 0, 256),
          1e-3)
          << text << replay;
    }
  }
}

// No model on offer fits this plant, whose load swings unseen, so only its own
// slopes can lead to the best gains.
TEST(GuidedMemory, AnUnmeasuredStateIsNamedAndDoesNotChangeTheEnd) {
  const auto plant = Alter(R"(
states: [x, v, load]
actions: [u]
horizon: 40
initial_state: {box: [1, 1, 0]}
Q: [1, 0.1, 0]
R: 0.1
next: [x + 0.15*v, v + 0.15*(u + load), 0.8*load + 0.6*x]
)",
                           {.hidden_states = 1});
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.notes(), HasSubstr("isn't measured"));
  ExpectOnlyTheCorrectionGetsThere(*plant, learned);
}

TEST(GuidedBasis, AnOffsetIsAddedOnlyIfTheDataShowOne) {
  EXPECT_THAT(Succeeds(*MakePlant(kCart + "noise_std: 0.02")).policy().basis,
              IsEmpty());
  const auto plant = MakePlant(Replaced(kCart, "u - 0.2", "u - 0.3 - 0.2") +
                               "noise_std: 0.02");
  const Learned learned = Succeeds(*plant);
  EXPECT_THAT(learned.policy().basis, ElementsAre("1"));
  EXPECT_THAT(learned.notes(), HasSubstr("offset"));
  EXPECT_LT(GapToSearch(*plant, learned), 1e-3);
}

TEST(GuidedBasis, RedundantAndUselessTermsDoNoHarm) {
  const auto plant = ExamplePlant("pendulum");
  const auto cost = [&](const LearnOptions& options) {
    return MeanCost(*plant, Succeeds(*plant, options).policy(), 100, 2000);
  };
  EXPECT_LT(cost({.basis = {{"sin(theta) - theta", "sin(theta)", "2*omega", "0",
                             "sin(theta) - theta", "cos(7*omega)"}}}),
            1.001 * cost({}));
}

TEST(GuidedBasis, AutoRecoversMostOfWhatTheGivenOneGains) {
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

TEST(GuidedSettling, HuntingAboutADeadZoneIsNoFailure) {
  const auto plant = MakePlant(ExampleText("textbook/servo"));
  const Learned learned = Succeeds(*plant);
  EXPECT_LT(GapToSearch(*plant, learned), 1e-3);
}

TEST(GuidedScales, ActionsOfAnySize) {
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

TEST(GuidedStarts, OnlyOneAndNoNoise) {
  for (const char* replay : {"replayable: true", "replayable: false"}) {
    const auto plant =
        Alter(ExampleText("cartpole") + replay, {.start = {0, 0, 0.3, 0}});
    const Learned learned = Succeeds(*plant);
    EXPECT_LT(learned.steps, 100'000);
    EXPECT_LT(GapToSearch(*plant, learned, 0, 1), 1e-3);
  }
}

TEST(GuidedStarts, AllAtTheSetpointWithOnlyNoiseToMoveThem) {
  const auto plant = MakePlant(Replaced(kCart, "{box: 1}", "{box: 0}") +
                               "noise_std: [0, 0.1]");
  EXPECT_LT(GapToSearch(*plant, Succeeds(*plant), 0, 4096), 1e-3);
}

}  // namespace
}  // namespace nlq::testing
