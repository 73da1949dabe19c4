#include "client/episode_runner.h"

#include <gmock/gmock.h>

#include <chrono>
#include <numeric>

#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using testing::ExamplePlant;
using testing::Must;

TEST(EpisodeRunner, ChunksChangeNeitherResultsNorTheirOrder) {
  const auto plant = ExamplePlant("paper3");
  constexpr int kEpisodes = 70'001;  // More than one message holds.
  const std::vector<uint64_t> seeds = EpisodeSeeds(1, 0, kEpisodes);
  std::vector<double> gains(size_t{18} * kEpisodes);
  FillUniform(2, gains);
  const RolloutRequest request{{seeds, 2}, plant->description().basis, gains};
  const RolloutResult whole = Must(plant->Rollout(request, NeverCancelled));

  EpisodeRunner runner(*plant);
  EXPECT_EQ(Must(runner.Run(request)).costs, whole.costs);
  RolloutResult streamed;
  int chunks = 0;
  ASSERT_TRUE(runner
                  .Stream(
                      {kEpisodes, 2, request.basis},
                      [&](Chunk& chunk) {
                        std::copy_n(&seeds[chunk.first], chunk.seeds.size(),
                                    chunk.seeds.begin());
                        std::copy_n(&gains[chunk.first * 18],
                                    chunk.gains.size(), chunk.gains.begin());
                      },
                      [&](const Chunk&, const RolloutResult& result) {
                        streamed.Append(result);
                        ++chunks;
                      })
                  .ok());
  EXPECT_GT(chunks, 2);
  EXPECT_EQ(streamed.costs, whole.costs);
  EXPECT_EQ(runner.steps(), 2 * 3 * kEpisodes);
}

TEST(EpisodeRunner, NeverPassesItsBudget) {
  const auto plant = ExamplePlant("paper3");
  EpisodeRunner runner(*plant, 32);
  const std::vector<uint64_t> seeds = {1, 2};
  const std::vector<double> gains(9);
  EXPECT_TRUE(runner.Run({{seeds, 10}, {}, gains}).ok());
  EXPECT_EQ(runner.Affordable(10), 0);
  EXPECT_TRUE(absl::IsOutOfRange(runner.Run({{seeds, 5}, {}, gains}).status()));
  EXPECT_EQ(runner.steps(), 22);
}

TEST(OrderedTasks, ConsumesInOrderWhateverFinishesFirst) {
  OrderedTasks tasks;
  std::vector<int64_t> slots(SlotCount(4));
  std::vector<int64_t> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  for (int run = 0; run < 3; ++run) {
    std::vector<int64_t> seen;
    const auto produce = [&](int64_t index, int slot) {
      std::this_thread::sleep_for(std::chrono::microseconds(index * 37 % 200));
      slots[slot] = index;
      return absl::OkStatus();
    };
    EXPECT_TRUE(tasks
                    .Run(200, 4, produce,
                         [&](int slot) { seen.push_back(slots[slot]); })
                    .ok());
    EXPECT_EQ(seen, expected);
  }
}

TEST(OrderedTasks, StopsAtAnError) {
  OrderedTasks tasks;
  std::atomic<int> started = 0;
  int consumed = 0;
  const absl::Status status = tasks.Run(
      1000, 3,
      [&](int64_t index, int) {
        ++started;
        return index == 10 ? Failure("broken") : absl::OkStatus();
      },
      [&](int) { ++consumed; });
  EXPECT_EQ(status.message(), "broken");
  EXPECT_LE(consumed, 10);
  EXPECT_LE(started, 10 + SlotCount(3));
}

}  // namespace
}  // namespace nlq
