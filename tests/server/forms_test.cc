// The plant file's forms, against their closed-form responses and statistics.
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>
#include <numeric>
#include <random>

#include "common/random.h"
#include "server/file/plant_file.h"
#include "server/service/footprint.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::MakePlant;
using testing::Message;
using testing::Must;
using ::testing::Pointwise;
using Numbers = std::vector<double>;
using std::numbers::pi;

constexpr char kAtRest[] = "\ninitial_state: {box: 0}\ncost: 0";

struct Episode {
  Numbers outputs;  // From the start on, one step after another.
  Numbers costs;
  Ending ending;
};

// The plant's answer to these actions, which pass its limits as they are.
Episode Drive(const std::string& text, const Numbers& actions) {
  const auto plant = MakePlant(text);
  const Description& description = plant->description();
  const int p = description.p();
  const uint64_t seed = 3;
  const int horizon = static_cast<int>(actions.size()) / p;
  const auto batch = Must(plant->Start({{&seed, 1}, horizon}, NeverCancelled));
  const Observation& seen = batch->observation();
  Episode episode;
  Tiles action(p, 1);
  while (true) {
    for (int i = 0; i < description.n(); ++i) {
      episode.outputs.push_back(seen.states.at(i, 0));
    }
    if (seen.running == 0) break;
    action.Read(std::span(actions).subspan(size_t{1} * seen.time * p, p));
    EXPECT_TRUE(batch->Step(action).ok());
    episode.costs.push_back(seen.costs.at(0, 0));
  }
  episode.ending = seen.endings[0];
  return episode;
}

// `response` at the times 0, dt, ..., steps dt.
template <typename Function>
Numbers Sampled(int steps, double dt, Function response) {
  Numbers values(steps + 1);
  for (int k = 0; k <= steps; ++k) values[k] = response(k * dt);
  return values;
}

auto Near(const Numbers& expected, double tolerance) {
  return Pointwise(DoubleNear(tolerance), expected);
}

TEST(Forms, EveryWayToWriteALagWithDeadTimeGivesItsStepResponse) {
  for (const double delay : {0.0, 0.2, 0.75, 1.0}) {
    const Numbers exact = Sampled(8, 0.5, [&](double t) {
      return t < delay ? 0 : 2 * (1 - std::exp(-(t - delay) / 4));
    });
    const std::string rest = absl::StrCat("\ndt: 0.5\ndelay: ", delay);
    const std::string continuous = "\ntime: continuous" + rest;
    const Numbers step(8, 1);
    EXPECT_THAT(
        Drive("num: 2\nden: [4, 1]\ncost: 0" + continuous, step).outputs,
        Near(exact, 1e-13));
    EXPECT_THAT(
        Drive("A: -1/4\nB: 5\nC: 0.1" + continuous + kAtRest, step).outputs,
        Near(exact, 1e-13));
    // Runge-Kutta's error is about (dt/4)^4 / 120 of the step.
    EXPECT_THAT(
        Drive("derivatives: (2*u0 - x0)/4" + rest + kAtRest, step).outputs,
        Near(exact, 1e-5));
    EXPECT_THAT(Drive("num: 2\nden: [k, 1]\nparameters: {k: {uniform: [4, 4]}}"
                      "\ncost: 0" +
                          continuous,
                      step)
                    .outputs,
                Near(exact, 1e-5));
  }
}

TEST(Forms, EachActionHasADeadTimeOfItsOwn) {
  const std::string rest =
      std::string("\ndt: 1\ndelay: [0.25, 1.5, 1]\ntrim: [0, 0, 1]") + kAtRest;
  const Numbers actions = {4, 20, 101, 0, 0, 1, 0, 0, 1};
  for (const char* form : {"derivatives: u0 + u1 + u2 - 1",
                           "A: 0\nB: [1, 1, 1]\ntime: continuous"}) {
    EXPECT_THAT(Drive(form + rest, actions).outputs,
                Near({0, 3, 114, 124}, 1e-12));
  }
}

TEST(Forms, ATransferFunctionWithAZeroAndAnOperatingPoint) {
  // (1 - s) / (s + 1)^3 steps to 1 - exp(-t) (1 + t + t^2).
  const Episode run = Drive(
      "{num: [0, -2, 2], den: [2, 6, 6, 2], time: continuous, dt: 0.3, "
      "setpoint: 50, trim: 7, Q: 3, R: 1}",
      Numbers(20, 8));
  const Numbers exact = Sampled(
      20, 0.3, [](double t) { return 51 - std::exp(-t) * (1 + t + t * t); });
  EXPECT_THAT(run.outputs, Near(exact, 1e-12));
  EXPECT_NEAR(run.costs[19], 3 * std::pow(exact[19] - 50, 2) + 1, 1e-11);
}

TEST(Forms, RandomDiscreteTransferFunctionsFollowTheirDifferenceEquation) {
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<int>(random() % 17 - 8) / 16.0; };
  for (int trial = 0; trial < 200; ++trial) {
    const int order = trial % 6, delay = 1 + trial % 2, steps = 12;
    Numbers num(order + 1), den(order + 1), u(steps), y(steps + 1);
    for (Numbers* list : {&num, &den, &u}) std::ranges::generate(*list, draw);
    den[0] = 2;
    num.back() = 1;
    for (int k = 0; k <= steps; ++k) {
      for (int j = 0; j <= std::min(k, order); ++j) {
        if (k - j >= delay) y[k] += num[j] * u[k - j - delay] / den[0];
        if (j > 0) y[k] -= den[j] * y[k - j] / den[0];
      }
    }
    const std::string text = absl::StrCat("{num: [", absl::StrJoin(num, ","),
                                          "], den: [", absl::StrJoin(den, ","),
                                          "], delay: ", delay, ", cost: 0}");
    ASSERT_THAT(Drive(text, u).outputs, Near(y, 1e-12)) << text;
  }
}

TEST(Forms, StiffPlantsNeedNoSubsteps) {
  const auto exact = [](double pole) {
    return Sampled(
        5, 0.1, [=](double t) { return t - (1 - std::exp(-pole * t)) / pole; });
  };
  const std::string rest = std::string("\ndt: 0.1") + kAtRest;
  EXPECT_THAT(Drive("A: [[0, 1], [0, -1e7]]\nB: [0, 1e7]\nC: [1, 0]\ntime: "
                    "continuous" +
                        rest,
                    Numbers(5, 1))
                  .outputs,
              Near(exact(1e7), 1e-9));
  EXPECT_THAT(Drive("derivatives: [x1, 500*(u0 - x1)]\noutputs: [x0]" + rest,
                    Numbers(5, 1))
                  .outputs,
              Near(exact(500), 1e-5));
}

TEST(Forms, TheTimeRunsOnWithinAStepUnlessTheFileHasItsOwnT) {
  const std::string rest = std::string("\ndt: 0.5\nsubsteps: 3") + kAtRest;
  // Runge-Kutta integrates a cubic exactly.
  EXPECT_THAT(
      Drive("derivatives: 4*t^3\ndelay: 0.1" + rest, Numbers(4)).outputs,
      Near(Sampled(4, 0.5, [](double t) { return std::pow(t, 4); }), 1e-12));
  EXPECT_THAT(
      Drive("derivatives: t\nparameters: {t: 2}" + rest, Numbers(2)).outputs,
      Near({0, 1, 2}, 1e-14));
}

TEST(Forms, AnActionIsClippedThenSlowedThenDelayedAndCostsAsRequested) {
  const Episode run = Drive(
      "{next: u0, dt: 0.5, trim: 1, action_limit: 4, rate_limit: 4, delay: 0.5,"
      " initial_state: {box: 0}, definitions: {asked: u0},"
      " cost: asked + 100*change(u0)}",
      {9, 9, -9, 2, 2});
  EXPECT_THAT(run.outputs, ElementsAre(0, 1, 3, 4, 2, 2));
  EXPECT_THAT(run.costs, ElementsAre(809, 9, -1809, 1102, 2));
}

TEST(Forms, OnlyTheOutputsArePublished) {
  const auto plant = MakePlant(
      "{next: {secret: u0, level: secret}, setpoint: [2, 3], state_limit: [8, "
      "9], parameters: {k: {uniform: [1, 3]}}, signals: {w: {steps: [4, 6], "
      "every: 5}}, outputs: {sum: k*secret + w, level: level}, basis: [sum^2], "
      "initial_state: {box: 1}, cost: sum^2}");
  const Description& seen = plant->description();
  EXPECT_THAT(seen.states, ElementsAre("sum", "level"));
  EXPECT_THAT(seen.setpoint, ElementsAre(9, 3));
  EXPECT_THAT(seen.state_limit.max, ElementsAre(HUGE_VAL, 9));
  EXPECT_FALSE(seen.accepts_starts);
}

TEST(Forms, WhatIsHiddenCountsTowardsACallsMemory) {
  const auto bytes = [](int delay) {
    const std::vector<uint64_t> seeds(kLanes);
    return Footprint(
        *MakePlant(absl::StrCat("next: u0\ndelay: ", delay, kAtRest)),
        StartRequest{seeds, 1});
  };
  EXPECT_GE(bytes(1000), bytes(0) + 1000 * sizeof(Row));
}

TEST(Forms, AnOutputThatIsNotFiniteEndsTheEpisode) {
  const std::string text = "next: u0\noutputs: {root: sqrt(x0)}";
  EXPECT_EQ(Drive(text + kAtRest, {1, -1, 1}).ending, Ending::kDiverged);
}

TEST(Forms, OutputsAreRoundedButCostsAreOnTheTruth) {
  const Episode run =
      Drive("{next: u0, resolution: 0.5, initial_state: {x0: 0.2}, cost: x0}",
            {0.3, -0.8, 0});
  EXPECT_THAT(run.outputs, ElementsAre(0, 0.5, -1, 0));
  EXPECT_THAT(run.costs, ElementsAre(0.2, 0.3, -0.8));
}

TEST(Forms, AnglesAndTheirDistanceFromTheSetpointWrap) {
  for (const char* form : {"next: x0 + u0\nangles: x0\nQ: 1\nR: 0",
                           "A: 1\nB: 1\nangles: x0\ncost: (x0 - 3)^2",
                           "A: 1\nB: 1\nC: 1\nangles: y\ncost: (y - 3)^2"}) {
    const Episode run =
        Drive(std::string(form) + "\nsetpoint: 3\ninitial_state: {box: 0}",
              {1, 20, 0});
    EXPECT_THAT(run.outputs,
                Near({3, 4 - 2 * pi, 24 - 8 * pi, 24 - 8 * pi}, 1e-13));
    EXPECT_THAT(run.costs, Near({0, 1, std::pow(21 - 6 * pi, 2)}, 1e-12));
  }
}

TEST(Forms, SignalsAndParametersHaveTheirStatistics) {
  const auto plant = MakePlant(
      "{next: u0, dt: 0.5, cost: 0, outputs: [a, b, jump, wander], parameters: "
      "{a: {uniform: [1, 4]}, b: {gaussian: [a, 2]}}, signals: {jump: {steps: "
      "[-3, 3], every: 2}, wander: {drift: 2, time: 1}}}");
  constexpr int kEpisodes = 20'000;
  const std::vector<uint64_t> seeds = EpisodeSeeds(1, 0, kEpisodes);
  const Numbers gains(4);
  const Numbers states =
      Must(plant->Rollout({{seeds, 2}, {}, gains, {}, true}, NeverCancelled))
          .states;
  // Of output i at step 0 and output j at step k, within five standard errors.
  const auto expect_product = [&](int i, int j, int k, double expected) {
    double sum = 0, squares = 0;
    for (int e = 0; e < kEpisodes; ++e) {
      const double product = states[12 * e + i] * states[12 * e + 4 * k + j];
      sum += product;
      squares += product * product;
    }
    EXPECT_NEAR(sum / kEpisodes, expected, 5 * std::sqrt(squares) / kEpisodes)
        << i << j << k;
  };
  for (int k = 0; k <= 2; ++k) {
    expect_product(0, 0, k, 7);
    expect_product(0, 1, k, 7);
    expect_product(1, 1, k, 11);
    expect_product(2, 2, k, 3 * std::pow(0.75, k));
    expect_product(3, 3, k, 4 * std::exp(-0.5 * k));
    expect_product(0, 2, k, 0);
    expect_product(1, 3, k, 0);
    expect_product(2, 3, k, 0);
  }
}

TEST(Forms, TheOrderOfKeysDoesNotChangeADraw) {
  const auto draws = [](const char* parameters) {
    return Drive(absl::StrCat("next: u0\noutputs: [a, b]\nparameters: ",
                              parameters, kAtRest),
                 {0})
        .outputs;
  };
  EXPECT_EQ(draws("{a: {uniform: [0, 1]}, b: {uniform: [0, 2]}}"),
            draws("{b: {uniform: [0, 2]}, a: {uniform: [0, 1]}}"));
}

class Recorded : public ::testing::Test {
 protected:
  ~Recorded() override { std::filesystem::remove(path_); }

  std::string Text(const std::string& csv, const char* more = "") const {
    std::ofstream(path_) << csv;
    return absl::StrCat(
        "{next: u0, dt: 2, cost: 0, outputs: [w], signals: {w: "
        "{file: '",
        path_, "', column: air", more, "}}}");
  }
  Numbers Played(const std::string& csv, const char* more = "") const {
    return Drive(Text(csv, more), Numbers(3)).outputs;
  }
  std::string Error(const std::string& csv) const {
    return Message(ParsePlant(Text(csv), "a.yaml").status());
  }

  const std::string path_ =
      absl::StrCat(::testing::TempDir(), "nlq-", getpid(), ".csv");
};

TEST_F(Recorded, RowsAreStepsUnlessTheyHaveTimesAndTheLastOneHolds) {
  for (const char* csv :
       {"air\n1\n2.5\n4",
        "\xEF\xBB\xBF\"air\",note\r\n1,\"a, b\"\r\n2.5,\r\n\r\n4,c\r\n",
        "Roof\n\nsun;air\n0;1\n0;2,5\n0;4\n;\n",
        "Time [s]\tair\n10\t1\n14\t4\n"}) {
    EXPECT_THAT(Played(csv), ElementsAre(1, 2.5, 4, 4)) << csv;
  }
  EXPECT_THAT(Played("time,air\nnoon,1\none,4", ", every: 4"),
              ElementsAre(1, 2.5, 4, 4));
}

TEST_F(Recorded, ErrorsNameTheLineOfTheTable) {
  EXPECT_THAT(Error("air\n1\n2,5"), HasSubstr("line 3: expected 1 cells"));
  EXPECT_THAT(Error("air,b\n1,2\n,3"), HasSubstr("line 3: expected a number"));
  EXPECT_THAT(Error("a;air\n0;1.000\n0;2,5"), HasSubstr("thousands"));
  EXPECT_THAT(Error("t,air\n1,1\n0,1"), HasSubstr("line 3: expected 't' to"));
  EXPECT_THAT(Error("Air\n1"), HasSubstr("did you mean 'Air'"));
  EXPECT_THAT(Error("air\n"), HasSubstr("no row under"));
}

TEST_F(Recorded, TheIdFollowsTheRecording) {
  const std::string id = MakePlant(Text("air\n1"))->description().plant_id;
  EXPECT_NE(MakePlant(Text("air\n2"))->description().plant_id, id);
}

// The costs are from a separate simulation in NumPy.
TEST(Forms, EachCaseHasItsExpectedCost) {
  const std::tuple<const char*, Numbers, double> cases[] = {
      {"state-space", {2}, 5.423},     {"cross-weight", {0.944, 1.374}, 8.735},
      {"move-penalty", {0.8}, 0.9365}, {"dead-time", {0.8, -0.5}, 18.36},
      {"valve-table", {1.5}, 0.6046},  {"turret", {23.18, 2.313}, 253.8}};
  // No case's costs spread by more than their mean, so this many episodes have
  // a standard error of at most 0.4%.
  const std::vector<uint64_t> seeds = EpisodeSeeds(1, 0, 62'500);
  for (const auto& [name, gains, expected] : cases) {
    const auto plant = Must(LoadPlant(
        testing::SourcePath(absl::StrCat("tests/data/forms/", name, ".yaml"))));
    const Numbers costs =
        Must(plant->Rollout({{seeds, plant->description().horizon}, {}, gains},
                            NeverCancelled))
            .costs;
    EXPECT_NEAR(std::reduce(costs.begin(), costs.end()) / 62'500, expected,
                0.025 * expected)
        << name;
  }
}

}  // namespace
}  // namespace nlq
