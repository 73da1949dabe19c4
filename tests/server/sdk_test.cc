#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <stdexcept>

#include "server/sdk/user_plant.h"

namespace nlq {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// Starts at its seed and adds its actions. It ends at 10, and breaks at 20.
sdk::StepResult Count(double action, double& state) {
  const double before = state;
  state += action;
  if (state == 20) throw std::runtime_error("secret coefficient");
  return {.cost = before + action, .terminated = state == 10};
}

std::atomic<int> live_counters = 0;

struct Counter : sdk::Episode {
  Counter() { ++live_counters; }
  ~Counter() override { --live_counters; }
  void Reset(uint64_t seed, std::span<double> state) override {
    if (seed == 99) throw 99;
    state[0] = seed;
  }
  sdk::StepResult Step(std::span<const double> action,
                       std::span<double> state) override {
    return Count(action[0], state[0]);
  }
};

struct Counters : sdk::Batch {
  void Reset(std::span<const uint64_t> seeds,
             std::span<double> states) override {
    std::ranges::copy(seeds, states.begin());
  }
  void Step(std::span<const double> actions, std::span<double> states,
            std::span<sdk::StepResult> results) override {
    for (size_t e = 0; e < states.size(); ++e) {
      EXPECT_TRUE(std::isfinite(actions[e]));
      results[e] = Count(actions[e], states[e]);
    }
  }
};

const sdk::MakeEpisode kMakeEpisode = [] {
  return std::make_unique<Counter>();
};
const sdk::MakeBatch kBatches = [] { return std::make_unique<Counters>(); };

sdk::PlantInfo Info() {
  return {
      .states = {"x"}, .actions = {"u"}, .trim = {1}, .accepts_starts = true};
}

// Three steps at the trim.
RolloutResult Roll(const sdk::PlantInfo& info, const UserCode& code,
                   const std::vector<uint64_t>& seeds,
                   const std::vector<double>& starts = {},
                   const std::vector<double>& gains = {0}) {
  return MakeUserPlant(info, code)
      .value()
      ->Rollout({.start = {seeds, 3, starts}, .gains = gains}, NeverCancelled)
      .value();
}

TEST(Sdk, EpisodesAndBatchesEndAlike) {
  for (const UserCode& code : {UserCode(kMakeEpisode), UserCode(kBatches)}) {
    const RolloutResult result = Roll(Info(), code, {1, 8, 5}, {}, {0, 0, NAN});
    EXPECT_THAT(
        result.endings,
        ElementsAre(Ending::kHorizon, Ending::kTerminated, Ending::kDiverged));
    EXPECT_THAT(result.steps, ElementsAre(3, 2, 1));
    EXPECT_EQ(result.costs[0], 2 + 3 + 4);
    EXPECT_EQ(result.costs[1], 9 + 10);
  }
}

TEST(Sdk, AChosenStartReplacesTheDrawnOne) {
  EXPECT_THAT(Roll(Info(), kMakeEpisode, {1}, {100}).costs, ElementsAre(306));
}

TEST(Sdk, AnExceptionFailsItsEpisodeAndStaysOnTheServer) {
  const RolloutResult result = Roll(Info(), kMakeEpisode, {18, 1, 99});
  EXPECT_THAT(result.endings,
              ElementsAre(Ending::kFailed, Ending::kHorizon, Ending::kFailed));
  EXPECT_THAT(result.steps, ElementsAre(2, 3, 0));
  EXPECT_THAT(result.failure, HasSubstr("exception"));
  EXPECT_THAT(result.failure, Not(HasSubstr("secret")));
}

TEST(Sdk, AnExceptionInABatchFailsTheEpisodesThatStillRun) {
  EXPECT_THAT(
      Roll(Info(), kBatches, {18, 1, 9}).endings,
      ElementsAre(Ending::kFailed, Ending::kFailed, Ending::kTerminated));
}

TEST(Sdk, WeightsPriceTheRequestedActionWhileThePlantGetsTheClippedOne) {
  sdk::PlantInfo info = Info();
  info.action_max = {1};
  info.q = {1};
  info.r = {10};
  // x = 1, 2, 3, and u - trim = x.
  EXPECT_THAT(Roll(info, kMakeEpisode, {1}, {}, {-1}).costs,
              ElementsAre(11 * 14));
}

TEST(Sdk, KeysOfAPlantFileApply) {
  sdk::PlantInfo info = Info();
  info.keys = "{delay: 1, outputs: {double: 2*x}, cost: x + 100*change(u)}";
  // u = 1 + 2 x = 3, 5, 11 acts a step late, so x = 1, 2, 5.
  EXPECT_THAT(Roll(info, kMakeEpisode, {1}, {}, {-1}).costs, ElementsAre(1008));
  info.keys = "delay: 0.5";
  EXPECT_THAT(std::string(MakeUserPlant(info, kMakeEpisode).status().message()),
              HasSubstr("PlantInfo: keys: line 1: delay"));
}

TEST(Sdk, AnEpisodeIsDestroyedAsSoonAsItEndsOrIsAbandoned) {
  const auto plant = MakeUserPlant(Info(), kMakeEpisode).value();
  const std::vector<uint64_t> seeds = {9, 1};
  auto batch = plant->Start({seeds, 5}, NeverCancelled).value();
  Tiles actions(1, 2);
  actions.Read(std::vector{1.0, 1.0});
  EXPECT_EQ(live_counters, 2);
  ASSERT_TRUE(batch->Step(actions).ok());
  EXPECT_EQ(live_counters, 1);
  batch.reset();
  EXPECT_EQ(live_counters, 0);
}

TEST(Sdk, TheIdFollowsTheDefinition) {
  const auto id = [](const char* definition) {
    sdk::PlantInfo info = Info();
    info.definition = definition;
    return MakeUserPlant(info, kMakeEpisode).value()->description().plant_id;
  };
  EXPECT_EQ(id("mass 1"), id("mass 1"));
  EXPECT_NE(id("mass 1"), id("mass 2"));
}

TEST(Sdk, AWrongDescriptionIsNamed) {
  sdk::PlantInfo info = Info();
  info.q = {1};
  EXPECT_EQ(MakeUserPlant(info, kMakeEpisode).status().message(),
            "PlantInfo: r: expected 1 values, got 0");
  info.trim = {1, 2};
  EXPECT_EQ(MakeUserPlant(info, kMakeEpisode).status().message(),
            "PlantInfo: trim: expected 1 values, got 2");
}

}  // namespace
}  // namespace nlq
