#include "server/simulated_plant.h"

#include <algorithm>

#include "common/closed_loop.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"

namespace nlq {

SimulatedPlant::SimulatedPlant(PlantSpec spec,
                               std::unique_ptr<Simulator> simulator)
    : rules_(std::move(spec)),
      simulator_(std::move(simulator)),
      slots_(description().max_episodes) {
  rules_.spec.description.has_rollout = true;
}

absl::StatusOr<std::unique_ptr<Batch>> SimulatedPlant::Start(
    const StartRequest& request, const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(EpisodeSlots::Lease lease,
                       slots_.Acquire(request.episodes(), cancelled));
  auto batch = std::make_unique<SimulatedBatch>(
      rules_, request, std::move(lease), cancelled, served_);
  NLQ_RETURN_IF_ERROR(batch->Begin(*simulator_, request));
  return batch;
}

absl::StatusOr<RolloutResult> SimulatedPlant::Rollout(
    const RolloutRequest& request, const Cancelled& cancelled) {
  const std::optional<size_t> step_work = simulator_->TileWork();
  if (!step_work || description().max_episodes > 0) {
    return Plant::Rollout(request, cancelled);
  }
  // A tile runs its episodes to their end while they are in cache.
  NLQ_ASSIGN_OR_RETURN(const auto loop, ClosedLoop::Create(*this, request));
  const int episodes = request.start.episodes();
  const int tiles = TileCount(episodes);
  std::vector<absl::Status> statuses(tiles);
  const auto run_tile = [&](int tile) {
    const FlushDenormals flush;
    const int first = tile * kLanes;
    statuses[tile] =
        cancelled()
            ? absl::CancelledError("cancelled")
            : loop->Run(first, std::min(kLanes, episodes - first), cancelled);
  };
  const size_t work = *step_work + rules_.prepare.Work() + loop->Work();
  if (work * request.start.horizon * tiles >= kWorthSharing) {
    ParallelFor(tiles, run_tile);
  } else {
    for (int tile = 0; tile < tiles; ++tile) run_tile(tile);
  }
  for (const absl::Status& status : statuses) NLQ_RETURN_IF_ERROR(status);
  return loop->TakeResult();
}

}  // namespace nlq
