#include "common/rpc/remote_plant.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/clock.h"
#include "common/rpc/busy.h"
#include "common/rpc/replicas.h"

namespace nlq {
namespace {

using std::chrono::milliseconds;

// So that a request which itself kills servers isn't sent for ever.
constexpr int kMaxLosses = 10;
// How long a call keeps asking a server that is busy with other clients.
constexpr auto kBusyPatience = std::chrono::minutes(10);

void Pause(Clock::duration length, const Cancelled& cancelled) {
  const Clock::time_point end = Clock::now() + length;
  while (Clock::now() < end && !cancelled()) {
    std::this_thread::sleep_for(milliseconds(20));
  }
}

class RemotePlant final : public Plant {
 public:
  explicit RemotePlant(const ConnectOptions& options) : replicas_(options) {}

  absl::Status Open() { return replicas_.Open(); }

  const Description& description() const override {
    return replicas_.description();
  }
  int replicas() const override { return std::max(1, replicas_.count()); }

  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    NLQ_ASSIGN_OR_RETURN(const Replicas::Lease replica,
                         replicas_.Take(/*alone=*/false, cancelled));
    return replica->Start(request, cancelled);
  }

  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override {
    const Clock::time_point start = Clock::now();
    milliseconds pause(20);
    for (int losses = 0;;) {
      // Calls at once would compete for a replica's few episodes.
      NLQ_ASSIGN_OR_RETURN(
          Replicas::Lease replica,
          replicas_.Take(description().max_episodes > 0, cancelled));
      absl::StatusOr<RolloutResult> result =
          replica->Rollout(request, cancelled);
      replica.reset();
      if (absl::IsUnavailable(result.status()) && ++losses < kMaxLosses) {
        NLQ_RETURN_IF_ERROR(replicas_.Review());
      } else if (IsBusy(result.status()) && replicas_.MayRetry() &&
                 Clock::now() - start < kBusyPatience) {
        Pause(pause, cancelled);
        pause = std::min(2 * pause, milliseconds(2000));
      } else {
        return result;
      }
    }
  }

 private:
  Replicas replicas_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Plant>> Connect(const ConnectOptions& options) {
  auto plant = std::make_unique<RemotePlant>(options);
  NLQ_RETURN_IF_ERROR(plant->Open());
  return plant;
}

}  // namespace nlq
