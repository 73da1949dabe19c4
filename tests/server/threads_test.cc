// Work that crosses threads. `./run sanitize` runs it under ThreadSanitizer.
#include <gmock/gmock.h>

#include <future>

#include "client/episode_runner.h"
#include "common/closed_loop.h"
#include "common/random.h"
#include "common/rpc/remote_plant.h"
#include "server/service/server.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::Each;
using testing::Must;

class Threads : public ::testing::Test {
 protected:
  static constexpr int kThreads = 4;

  template <typename Task>
  static auto AtOnce(Task task) {
    std::vector<std::future<decltype(task(0))>> futures;
    for (int i = 0; i < kThreads; ++i) {
      futures.push_back(std::async(std::launch::async, task, i));
    }
    std::vector<decltype(task(0))> results;
    for (auto& future : futures) results.push_back(future.get());
    return results;
  }

  static std::unique_ptr<Plant> Noisy(const std::string& keys = "") {
    return testing::MakePlant(
        "{A: 0.9, B: 1, Q: 1, R: 1, noise_std: 1, initial_state: {box: 1}, " +
        keys + "}");
  }

  const std::vector<uint64_t> seeds_ = EpisodeSeeds(1, 0, 1024);
  const std::vector<double> gains_ = {0.3};
  const RolloutRequest request_{{seeds_, 40}, {}, gains_};
  const std::vector<double> costs_ =
      Must(Noisy()->Rollout(request_, NeverCancelled)).costs;
};

TEST_F(Threads, PartsOfOneRolloutRunSideBySide) {
  const auto plant = Noisy();
  const auto loop = Must(ClosedLoop::Create(*plant, request_));
  const int part = request_.start.episodes() / kThreads;
  EXPECT_THAT(
      AtOnce([&](int i) { return loop->Run(i * part, part, NeverCancelled); }),
      Each(absl::OkStatus()));
  EXPECT_EQ(loop->TakeResult().costs, costs_);
}

TEST_F(Threads, CallersShareAPlantsFewEpisodes) {
  const auto plant = Noisy("max_episodes: 512");
  EXPECT_THAT(AtOnce([&](int) {
                return Must(plant->Rollout(request_, NeverCancelled)).costs;
              }),
              Each(costs_));
}

TEST_F(Threads, ClientsShareReplicasOverBothCalls) {
  const auto plant = Noisy();
  const auto first = Must(Server::Start(*plant, {.listen = "127.0.0.1:0"}));
  const auto second = Must(Server::Start(*plant, {.listen = "127.0.0.1:0"}));
  const std::string both = "ipv4:" + first->address() + "," + second->address();
  EXPECT_THAT(AtOnce([&](int i) {
                const auto remote =
                    Must(Connect({.address = both, .use_rollout = i % 2 == 0}));
                return Must(EpisodeRunner(*remote).Run(request_)).costs;
              }),
              Each(costs_));
}

}  // namespace
}  // namespace nlq
