#include "client/learn/assessment.h"

#include <gmock/gmock.h>

#include <cmath>

#include "client/analyse/arrival.h"
#include "client/learn/comparison.h"
#include "common/random.h"
#include "tests/client/support/altered_plant.h"
#include "tests/client/support/learning.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::HasSubstr;
using testing::MakePlant;
using testing::Must;

struct Outcome {
  Progress progress;
  std::optional<Assessment> assessment;
  int64_t steps = 0;

  bool Holds() const { return testing::Holds(progress.verdict.value()); }
};

// Assesses a run that went from the gain `start` to the gain `best`.
Outcome AssessRun(Plant& plant, const Policy& start, const Policy& best,
                  uint64_t seed = 1,
                  int64_t budget = EpisodeRunner::kNoBudget) {
  EpisodeRunner runner(plant, budget);
  Outcome outcome{.progress = {.horizon = plant.description().horizon,
                               .start = start,
                               .best = best,
                               .stop = Stop{.reason = "done"}}};
  outcome.assessment =
      Must(Assess(runner, {.method = "two-point", .seed = seed}, nullptr,
                  outcome.progress));
  outcome.steps = runner.steps();
  return outcome;
}

struct Loop {
  const char* name;
  const char* next;  // Of the states a and b.
  const char* keys;
  bool holds;
};

class Holding : public ::testing::TestWithParam<Loop> {};

TEST_P(Holding, IsJudgedRightlyOnEverySeed) {
  const Loop& loop = GetParam();
  const auto plant =
      MakePlant(absl::StrCat("{states: [a, b], actions: [u], Q: 1, R: 1, "
                             "initial_state: {box: 1}, next: [",
                             loop.next, "], ", loop.keys, "}"));
  const Policy open{.gains = {0, 0}};
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    EXPECT_EQ(AssessRun(*plant, open, open, seed).Holds(), loop.holds)
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Loops, Holding,
    ::testing::Values(
        Loop{"Fast", "0.5*a + u, 0.2*b", "horizon: 50", true},
        Loop{"OneStep", "0.9*a + u, 0.8*b", "horizon: 1", true},
        Loop{"ShortHorizon", "0.9*a + b + u, 0.8*b", "horizon: 4", true},
        Loop{"StillDecaying", "a + 0.001*b + u, 0.9986*b - 0.001*a",
             "horizon: 50", true},
        Loop{"ProcessNoise", "0.97*a + u, 0.95*b", "horizon: 300, noise_std: 1",
             true},
        Loop{"NoiseAndShortHorizon", "0.97*a + u, 0.95*b",
             "horizon: 20, noise_std: 1", true},
        Loop{"SensorNoise", "0.95*a + u, 0.9*b",
             "horizon: 100, measurement_noise_std: 0.5", true},
        Loop{"RestsAnywhere", "a + 0.1*b + u, 0.8*b", "horizon: 50", true},
        Loop{"NonlinearDecay",
             "a + 0.1*b + u, 0.97*b - 0.1*(a + 0.1*b)^3 - 0.05*a",
             "horizon: 40", true},
        Loop{"SlowGrowth", "1.002*a + u, 0.5*b", "horizon: 50", false},
        Loop{"GrowthHiddenByDecay", "0.95*a + 0.055*b + u, 0.055*a + 0.95*b",
             "horizon: 20", false},
        Loop{"GrowthInNoise", "1.02*a + u, 0.9*b", "horizon: 20, noise_std: 1",
             false},
        Loop{"GrowthInSensorNoise", "1.01*a + u, 0.9*b",
             "horizon: 50, measurement_noise_std: 0.2", false},
        Loop{"Drift", "a + 0.01 + u, 0.5*b", "horizon: 50", false},
        Loop{"Undamped", "0.8*a + 0.6*b + u, 0.8*b - 0.6*a", "horizon: 50",
             true},
        Loop{"Chatter", "-tanh(3*a) + u, 0.5*b", "horizon: 50", true},
        Loop{"VanDerPol", "a + 0.1*b + u, b + 0.1*((1 - a^2)*b - a)",
             "horizon: 100", true},
        Loop{"FallsOver", "a + 0.5*sin(a) + u, 0.5*b", "horizon: 50", true},
        Loop{"LeavesItsRange", "1.5*a + u, b", "horizon: 50, state_limit: 3",
             false}),
    [](const auto& loop) { return loop.param.name; });

// So many noisy states that some seem to grow by chance.
TEST(Assessment, JudgesManyNoisyStates) {
  constexpr int kStates = 128;
  for (const auto& [first, horizon] :
       {std::pair(0.6, 200), {1.02, 200}, {0.6, 40}, {1.1, 40}}) {
    std::string next = absl::StrCat(first, "*x0 + u");
    for (int i = 1; i < kStates; ++i) absl::StrAppend(&next, ", 0.6*x", i);
    const auto plant =
        MakePlant(absl::StrCat("{actions: [u], Q: 1, R: 1, horizon: ", horizon,
                               ", noise_std: "
                               "0.05, initial_state: {box: 1}, next: [",
                               next, "]}"));
    const Policy open{.gains = std::vector<double>(kStates)};
    const Outcome outcome = AssessRun(*plant, open, open);
    EXPECT_EQ(outcome.Holds(), first < 1);
  }
}

TEST(Assessment, GivesEachOutputsFinalErrorInItsOwnUnits) {
  const auto plant = MakePlant(R"(
{states: [a, b], actions: [u], Q: 1, R: 1, horizon: 600, setpoint: [5e5, 1],
 initial_state: {box: [1e5, 1e-3]}, next: [0.98*a + 1.1e4 + u, 0.5*b + 0.5]})");
  const Policy open{.gains = {0, 0}};
  const std::vector<FinalError> errors =
      AssessRun(*plant, open, open).assessment.value().extremes.final_errors;
  ASSERT_EQ(errors.size(), 2);
  EXPECT_NEAR(errors[0].typical, 5e4, 1);
  EXPECT_NEAR(errors[0].worst, 5e4, 1);
  EXPECT_LT(errors[1].worst, 1e-12);
}

constexpr char kScalar[] =
    "{A: [[1.02]], B: [[1]], Q: 0.001, R: 1, horizon: 20, initial_state: {box: "
    "1}}";

TEST(Assessment, KeepsAStartThatCostsLess) {
  const auto plant = MakePlant(kScalar);
  const Policy good{.gains = {0.1}};
  const Policy poor{.gains = {0.2}};
  EXPECT_EQ(AssessRun(*plant, good, poor).progress.best, good);
  EXPECT_EQ(AssessRun(*plant, poor, good).progress.best, good);
}

TEST(Assessment, PrefersHoldingToALowerCost) {
  const auto plant = MakePlant(kScalar);
  const Policy stable{.gains = {0.1}};
  const Policy cheap{.gains = {0.01}};
  EXPECT_EQ(AssessRun(*plant, cheap, stable).progress.best, stable);
  const Progress kept = AssessRun(*plant, stable, cheap).progress;
  EXPECT_EQ(kept.best, stable);
  EXPECT_THAT(kept.policy_notes.at(0), HasSubstr("horizon is too short"));
}

TEST(Assessment, ClaimsNoMoreThanTheMethodShowedOfThePolicyThatIsKept) {
  const auto plant = MakePlant(kScalar);
  const auto verdict = [&](double best, std::optional<double> gap_bound) {
    EpisodeRunner runner(*plant);
    Progress progress{.horizon = 20,
                      .start = Policy{.gains = {0.1}},
                      .best = Policy{.gains = {best}},
                      .stop = Stop{.gap_bound = gap_bound}};
    Must(Assess(runner, {}, nullptr, progress));
    return std::pair(progress.verdict.value().status,
                     progress.verdict->gap_bound.value_or(-1));
  };
  EXPECT_EQ(verdict(0.06, 1e-4), std::pair(Verdict::kConverged, 1e-4));
  EXPECT_EQ(verdict(0.06, 0.02), std::pair(Verdict::kWorks, 0.02));
  EXPECT_EQ(verdict(0.06, {}), std::pair(Verdict::kWorks, -1.0));
  // The start is kept in place of a dearer policy, and of an unstable one.
  EXPECT_EQ(verdict(0.2, 1e-4), std::pair(Verdict::kWorks, -1.0));
  EXPECT_EQ(verdict(0.01, 1e-4), std::pair(Verdict::kWorks, -1.0));
}

TEST(Assessment, FindsALossThatAFewEpisodesWouldMiss) {
  // One start in twenty lies beyond the unstable equilibrium at 0.95.
  const auto plant = MakePlant(
      "{next: [x0^3/0.95^2 + u0], Q: 1, R: 1, horizon: 30, initial_state: "
      "{box: 1}}");
  const Policy open{.gains = {0}};
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    const Outcome outcome = AssessRun(*plant, open, open, seed);
    EXPECT_EQ(outcome.progress.verdict.value().status, Verdict::kFails);
    const Stability found = outcome.assessment.value().stability;
    EXPECT_NEAR(found.LostShare(), 0.05, 4 * std::sqrt(0.05 / found.episodes));
  }
}

TEST(Assessment, TellsAGoalFromALimit) {
  const auto succeeds = [](double pole, bool (*ends)(testing::Values)) {
    const auto plant = testing::Alter(
        absl::StrCat("{A: ", pole,
                     ", B: 1, Q: 1, R: 1, horizon: 50, setpoint: 5, "
                     "initial_state: {box: 1}}"),
        {.terminates = ends, .start = {6}});
    const Policy open{.gains = {0}};
    return AssessRun(*plant, open, open).Holds();
  };
  EXPECT_TRUE(succeeds(0.8, [](auto x) { return std::abs(x[0] - 5) < 0.1; }));
  EXPECT_FALSE(succeeds(3, [](auto x) { return std::abs(x[0] - 5) > 4; }));
  EXPECT_FALSE(succeeds(-0.8, [](auto x) { return x[0] < 4.9; }));
}

TEST(Assessment, ALimitNearTheSetpointIsNoGoal) {
  const std::string text =
      "{A: -0.2, B: 1, Q: 1, R: 1, horizon: 50, initial_state: {box: 1}";
  for (const auto& plant :
       {MakePlant(text + ", state_limit: {min: -0.02}}"),
        testing::Alter(text + "}",
                       {.terminates = [](auto x) { return x[0] < -0.02; }})}) {
    EpisodeRunner runner(*plant);
    const RolloutResult result = Must(
        RunPolicy(runner, {.gains = {0}}, EpisodeSeeds(1, 0, 100), 50, true));
    EXPECT_GT(CountEndedEarly(result), 80);
    EXPECT_EQ(CountArrivals(result, 50), 0);
  }
}

// Costs are x^4 for a standard normal x, whose mean is 3.
TEST(Forecast, IsUnbiasedThoughTheModelIsWrong) {
  RunningMean estimates;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    std::vector<double> starts(2008);
    FillNormal(seed, starts);
    std::vector<double> costs;
    Forecast forecast;
    for (const double x : starts) {
      const bool run = costs.size() < 8;
      (run ? forecast.of_episodes : forecast.of_draws)
          .push_back(0.9 * std::pow(x, 4) + 7);
      if (run) costs.push_back(std::pow(x, 4));
    }
    estimates.Add(forecast.Sharpen(costs).value().mean);
  }
  EXPECT_NEAR(estimates.estimate().mean, 3, 0.1);
  EXPECT_LT(estimates.variance(), 96.0 / 8 / 20);
  EXPECT_FALSE((Forecast{{3, 2, 1}, {1, 2, 3}}).Sharpen({{1.0, 2.0, 3.0}}));
}

TEST(Assessment, ShrinksToTheBudget) {
  const auto plant = MakePlant(kScalar);
  for (const int budget : {0, 20, 100, 200}) {
    const Outcome outcome =
        AssessRun(*plant, {.gains = {0.2}}, {.gains = {0.1}}, 1, budget);
    EXPECT_LE(outcome.steps, budget);
    EXPECT_EQ(outcome.assessment.has_value(), budget >= 100);
    EXPECT_EQ(outcome.progress.verdict.value().status, Verdict::kUntried);
  }
}

}  // namespace
}  // namespace nlq
