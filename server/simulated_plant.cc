#include "server/simulated_plant.h"

#include <algorithm>

#include "common/closed_loop.h"
#include "common/compute/flush_denormals.h"
#include "common/message_size.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// As Tape::Work: what a step of a tile spends outside tapes, on limits and
// copies, and how much work makes a batch's set-up negligible.
constexpr size_t kRulesWork = 32;
constexpr size_t kWorthABatch = 8000;
constexpr int kMostTilesInCache = 4;

}  // namespace

SimulatedPlant::SimulatedPlant(PlantSpec spec,
                               std::unique_ptr<Simulator> simulator)
    : rules_(std::move(spec)),
      simulator_(std::move(simulator)),
      slots_(description().max_episodes) {
  rules_.published.has_rollout = true;
  rules_.published.has_memory = true;
  rules_.published.has_perturbation = true;
}

size_t SimulatedPlant::HiddenValues(bool in_rollout) const {
  if (in_rollout && RollsOutByTile()) return 0;
  const size_t states = rules_.measure ? rules_.spec.description.n() : 0;
  // States and the history are each held for this step and the next.
  return 2 * (states + rules_.first_history.size()) +
         rules_.spec.exogenous.rows();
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
  if (RollsOutByTile()) return RollOutByTile(request, cancelled);
  const Description& plant = description();
  if (!simulator_->RollsOut() || !plant.replayable) {
    return Plant::Rollout(request, cancelled);
  }
  const int episodes = request.start.episodes();
  const int most =
      std::min(plant.max_episodes > 0 ? plant.max_episodes : episodes,
               MaxStepEpisodes(plant));
  RolloutResult whole;
  for (int first = 0; first < episodes; first += most) {
    NLQ_ASSIGN_OR_RETURN(
        const RolloutResult result,
        RollOutInSimulator(
            request.Slice(plant, first, std::min(most, episodes - first)),
            cancelled));
    whole.Append(result);
  }
  return whole;
}

absl::StatusOr<RolloutResult> SimulatedPlant::RollOutInSimulator(
    const RolloutRequest& batch, const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(EpisodeSlots::Lease lease,
                       slots_.Acquire(batch.start.episodes(), cancelled));
  NLQ_ASSIGN_OR_RETURN(
      std::optional<RolloutResult> result,
      simulator_->Rollout(rules_.spec, description(), batch, cancelled));
  lease.reset();
  // A crash takes the results with it. A replay from here keeps all the steps
  // before it, and finds the cause of any refusal.
  if (!result) return Plant::Rollout(batch, cancelled);
  served_.steps += result->PlantSteps();
  served_.episodes += result->episodes();
  return *std::move(result);
}

absl::StatusOr<RolloutResult> SimulatedPlant::RollOutByTile(
    const RolloutRequest& request, const Cancelled& cancelled) {
  // A small batch runs its episodes to their end while they are in cache.
  NLQ_ASSIGN_OR_RETURN(const auto loop, ClosedLoop::Create(*this, request));
  const int episodes = request.start.episodes();
  const size_t tile_work =
      (kRulesWork + simulator_->TileWork().value_or(0) + rules_.prepare.Work() +
       (rules_.measure ? rules_.measure->Work() : 0) + loop->Work()) *
      (request.start.horizon + 1);
  const int batch_size =
      kLanes * std::clamp(static_cast<int>(kWorthABatch / tile_work), 1,
                          kMostTilesInCache);
  const int batches = (episodes + batch_size - 1) / batch_size;
  std::vector<absl::Status> statuses(batches);
  const auto run = [&](int batch) {
    const FlushDenormals flush;
    const int first = batch * batch_size;
    statuses[batch] =
        cancelled() ? absl::CancelledError("cancelled")
                    : loop->Run(first, std::min(batch_size, episodes - first),
                                cancelled);
  };
  if (tile_work * TileCount(episodes) >= kWorthSharing) {
    ParallelFor(batches, run);
  } else {
    for (int batch = 0; batch < batches; ++batch) run(batch);
  }
  for (const absl::Status& status : statuses) NLQ_RETURN_IF_ERROR(status);
  return loop->TakeResult();
}

}  // namespace nlq
