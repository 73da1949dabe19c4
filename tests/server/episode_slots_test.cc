#include "server/episode_slots.h"

#include <atomic>
#include <thread>
#include <vector>

#include "common/rpc/busy.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using testing::Must;

TEST(EpisodeSlots, ManyThreadsTakeTurnsWithinTheLimit) {
  EpisodeSlots slots(3);
  std::atomic<int> held = 0;
  std::vector<std::jthread> threads;
  for (const int count : {1, 1, 2, 2, 3, 3}) {
    threads.emplace_back([&, count] {
      for (int turn = 0; turn < 50; ++turn) {
        const auto lease = slots.Acquire(count, NeverCancelled);
        ASSERT_TRUE(lease.ok()) << lease.status();
        EXPECT_LE(held += count, 3);
        std::this_thread::yield();
        held -= count;
      }
    });
  }
}

TEST(EpisodeSlots, OnlyARequestThatCouldFitIsToldToTryAgain) {
  EpisodeSlots slots(2);
  const EpisodeSlots::Lease lease = Must(slots.Acquire(1, NeverCancelled));
  EXPECT_TRUE(IsBusy(slots.Acquire(2, NeverCancelled).status()));
  const absl::Status too_many = slots.Acquire(3, NeverCancelled).status();
  EXPECT_TRUE(absl::IsResourceExhausted(too_many));
  EXPECT_FALSE(IsBusy(too_many));
  EXPECT_TRUE(
      absl::IsCancelled(slots.Acquire(2, [] { return true; }).status()));
}

}  // namespace
}  // namespace nlq
