#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "common/rpc/address.h"
#include "common/rpc/endings.h"
#include "common/rpc/watchdog.h"

namespace nlq {
namespace {

TEST(Endings, ThatAServerGotWrongAreCorrected) {
  using enum Ending;
  const Description plant{.states = {"x"}, .actions = {"u"}};
  RolloutResult result{
      .costs = {2, 1, 2, 2, 1e308},
      .endings = std::vector(5, kHorizon),
      .steps = {2, 1, 2, 2, 2},
      .states = {1, 1, 1, 1, 1, 0, 1, 1, 1e300, 1, 1, 1, 1, 1, 1},
      .actions = {0, 0, 0, 0, 0, 0, NAN, 0, 0, 0},
      .step_costs = std::vector(10, 1.0)};
  CorrectEndings(plant, 2, result);
  EXPECT_EQ(result.endings, std::vector({kHorizon, kTruncated, kDiverged,
                                         kDiverged, kDiverged}));
  EXPECT_EQ(result.step_costs[4], 1);
  EXPECT_TRUE(std::isnan(result.step_costs[5]));
}

TEST(Address, IsLoopbackOnlyIfEveryHostIs) {
  for (const char* address :
       {"localhost:1", "127.8.0.1:1", "[::1]:1", "dns:///localhost:1",
        "ipv4:127.0.0.1:1,127.0.0.2:1", "unix:/run/plant"}) {
    EXPECT_TRUE(IsLoopback(address)) << address;
  }
  for (const char* address :
       {"0.0.0.0:1", "[::]:1", "localhost.example:1", "127.0.0.1.example:1",
        "ipv4:127.0.0.1:1,192.0.2.1:1", "dns://192.0.2.1/localhost:1",
        "unixbox:1"}) {
    EXPECT_FALSE(IsLoopback(address)) << address;
  }
}

TEST(Address, ListsServersUnlessItIsAName) {
  EXPECT_EQ(CountListed("ipv4:192.0.2.1:1,192.0.2.2:1"), 2);
  EXPECT_EQ(CountListed("192.0.2.1:1"), 1);
  EXPECT_EQ(CountListed("localhost:1"), 1);
  EXPECT_EQ(CountListed("rig.example:1"), std::nullopt);
}

TEST(Address, GivesTheHostForACertificate) {
  EXPECT_EQ(FirstHost("rig.example:1"), "rig.example");
  EXPECT_EQ(FirstHost("dns://192.0.2.1:53/rig.example:1"), "rig.example");
  EXPECT_EQ(FirstHost("ipv6:[::1]:1,[::2]:1"), "[::1]");
  EXPECT_EQ(FirstHost("unix:/run/plant"), "localhost");
}

TEST(Watchdog, RunsACheckOnlyWhileItIsWatched) {
  Watchdog watchdog(std::chrono::milliseconds(1));
  const auto watch_for_three_rounds = [&](std::atomic<int>& rounds) {
    const Watchdog::Watch watch(watchdog, [&] { ++rounds; });
    while (rounds < 3) std::this_thread::yield();
  };
  std::atomic<int> first = 0;
  std::atomic<int> second = 0;
  watch_for_three_rounds(first);
  const int ended_at = first;
  watch_for_three_rounds(second);
  EXPECT_EQ(first, ended_at);
}

}  // namespace
}  // namespace nlq
