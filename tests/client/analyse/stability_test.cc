#include "client/analyse/stability.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace nlq {
namespace {

// Wilson's bounds are the shares from which the count lies z deviations away.
TEST(Wilson, BoundsSolveTheScoreEquation) {
  for (const Stability seen : {Stability{8, 1}, {100, 50}, {4096, 30}}) {
    for (const int side : {-1, 1}) {
      const double p = seen.LostBound(side);
      EXPECT_NEAR(
          (p - seen.LostShare()) / std::sqrt(p * (1 - p) / seen.episodes),
          1.645 * side, 1e-9);
    }
  }
  EXPECT_NEAR((Stability{8, 0}).LostBound(-1), 0, 1e-12);
  EXPECT_NEAR((Stability{8, 8}).LostBound(1), 1, 1e-12);
}

TEST(Wilson, AFewEpisodesShowNothingUnlessTheyAreLost) {
  EXPECT_EQ((Stability{8, 0}).Judge(), Stability::kUndecided);
  EXPECT_EQ((Stability{8, 3}).Judge(), Stability::kFails);
  EXPECT_EQ((Stability{1000, 10}).Judge(), Stability::kUndecided);
  EXPECT_EQ((Stability{1000, 20}).Judge(), Stability::kFails);
  EXPECT_EQ((Stability{1000, 3}).Judge(), Stability::kHolds);
  EXPECT_EQ((Stability{1000, 0, false}).Judge(), Stability::kFails);
}

TEST(Wilson, ALoopThatLosesTwoPercentRarelyPassesForHolding) {
  EXPECT_EQ((Stability{EpisodesToHold(), 0}).Judge(), Stability::kHolds);
  EXPECT_LT(std::pow(0.98, EpisodesToHold()), 0.005);
}

constexpr int kSteps = 2048;

// Episodes of one output, which the cost sees with this weight.
std::vector<Matrix> Paths(const std::function<double(int t, double noise)>& y,
                          double weight = 1, int count = 32) {
  std::vector<Matrix> paths;
  for (int e = 0; e < count; ++e) {
    Matrix path = Normals(kSteps, 2, e);
    for (int t = 0; t < kSteps; ++t) {
      const double output = y(t, path(t, 0));
      path.row(t) << output, weight * output * output;
    }
    paths.push_back(path);
  }
  return paths;
}

bool Bounded(const std::function<double(int, double)>& y, double weight = 1) {
  return StaysBounded(Paths(y, weight), 0, 1);
}

TEST(StaysBounded, ALoopNeedNotComeToRest) {
  EXPECT_TRUE(Bounded([](int, double) { return 0; }));
  EXPECT_TRUE(Bounded([](int, double) { return 3; }));
  EXPECT_TRUE(Bounded([](int, double noise) { return noise; }));
  EXPECT_TRUE(Bounded([](int t, double) { return std::sin(0.05 * t); }));
  EXPECT_TRUE(Bounded([](int t, double) { return t % 2 - 0.5; }));
  EXPECT_TRUE(Bounded([](int t, double) { return 1 - std::pow(0.99, t); }));
}

TEST(StaysBounded, RoundingThatGrowsIsNoGrowth) {
  EXPECT_TRUE(
      Bounded([](int t, double) { return std::pow(0.5, t) + 1e-18 * t; }));
}

TEST(StaysBounded, GrowthIsSeenThroughNoiseAndDecay) {
  EXPECT_FALSE(Bounded([](int t, double) { return std::pow(1.001, t); }));
  EXPECT_FALSE(Bounded(
      [](int t, double noise) { return noise + 0.01 * std::pow(1.004, t); }));
  EXPECT_FALSE(Bounded([](int t, double) {
    return std::pow(0.9, t) + 1e-5 * std::pow(1.004, t);
  }));
}

TEST(StaysBounded, OnlyAnOutputThatCostsNothingMayDrift) {
  const auto drift = [](int t, double) { return 0.01 * t; };
  EXPECT_FALSE(Bounded(drift));
  EXPECT_TRUE(Bounded(drift, 0));
  EXPECT_FALSE(Bounded([](int t, double) { return std::pow(1.01, t); }, 0));
}

TEST(StaysBounded, NotIfManyEpisodesAreLostLater) {
  const auto paths = Paths([](int, double noise) { return noise; });
  EXPECT_TRUE(StaysBounded(paths, 1, 1));
  EXPECT_FALSE(StaysBounded(paths, 4, 1));
  EXPECT_FALSE(StaysBounded({}, 4, 1));
}

}  // namespace
}  // namespace nlq
