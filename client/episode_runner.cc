#include "client/episode_runner.h"

#include <algorithm>

#include "common/message_size.h"
#include "common/parallel.h"

namespace nlq {
namespace {

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// How a batch is cut into calls.
struct Split {
  int64_t episodes;
  int chunk_size;
  int concurrency;

  int64_t chunks() const { return DivideUp(episodes, chunk_size); }
  int64_t First(int64_t chunk) const { return chunk * chunk_size; }
  int Count(int64_t chunk) const {
    return static_cast<int>(
        std::min<int64_t>(chunk_size, episodes - First(chunk)));
  }
};

Split Plan(const Plant& plant, int64_t episodes, const RolloutShape& shape) {
  // Calls shorter than this, about a millisecond, only get in each other's way.
  constexpr int64_t kLeastStepsPerCall = 65'536;
  // The same for a plant that limits its episodes, which is seldom fast.
  constexpr int64_t kLeastSlowStepsPerCall = 256;
  const int replicas = plant.replicas();
  const int at_once = plant.description().max_episodes;
  int64_t most = MaxRolloutEpisodes(plant.description(), shape);
  if (most == 0) most = kLanes;  // These go over Step.
  if (most > kLanes) most -= most % kLanes;
  // A second call keeps a server busy while the first one's reply travels, but
  // would compete for a plant's few episodes.
  const int concurrency =
      at_once > 0 ? replicas : std::max(2 * replicas, CoreCount());
  int64_t share = std::max<int64_t>(1, DivideUp(episodes, concurrency));
  if (at_once > 0) {
    // Short calls let a quick replica do more, and lose little when cut.
    const int64_t batches = DivideUp(kLeastSlowStepsPerCall, shape.horizon + 1);
    most = std::min(most, at_once * batches);
  } else if (replicas == 1) {
    share = std::max(share, kLeastStepsPerCall / (shape.horizon + 1) + 1);
    share = DivideUp(share, kLanes) * kLanes;
  }
  // Equal chunks, so that no replica is left with a last one of its own.
  if (replicas > 1) share = DivideUp(share, DivideUp(share, most));
  return {episodes, static_cast<int>(std::min(share, most)), concurrency};
}

}  // namespace

EpisodeRunner::EpisodeRunner(Plant& plant, int64_t max_steps,
                             Cancelled cancelled)
    : plant_(&plant), max_steps_(max_steps), cancelled_(std::move(cancelled)) {}

absl::Status EpisodeRunner::ExpectBudget(int64_t episodes, int horizon) const {
  if (episodes <= Affordable(horizon)) return absl::OkStatus();
  if (episodes > episodes_left()) {
    return absl::OutOfRangeError(absl::StrCat(
        episodes, " more episodes would pass the budget of ", max_episodes_));
  }
  return absl::OutOfRangeError(absl::StrCat(
      episodes, " more episodes of ", horizon,
      " steps would pass the budget of ", max_steps_, " plant steps"));
}

absl::StatusOr<RolloutResult> EpisodeRunner::Call(
    const RolloutRequest& request) {
  if (cancelled_()) return absl::CancelledError("cancelled");
  episodes_ += request.start.episodes();  // Even a call that fails resets them.
  NLQ_ASSIGN_OR_RETURN(RolloutResult result,
                       plant_->Rollout(request, cancelled_));
  steps_ += result.PlantSteps();
  return result;
}

absl::StatusOr<RolloutResult> EpisodeRunner::Run(
    const RolloutRequest& request) {
  const Description& plant = description();
  NLQ_RETURN_IF_ERROR(Validate(request, plant));
  const int episodes = request.start.episodes();
  NLQ_RETURN_IF_ERROR(ExpectBudget(episodes, request.start.horizon));
  const Split split = Plan(*plant_, episodes, RolloutShape::Of(request, plant));
  std::vector<RolloutResult> parts(SlotCount(split.concurrency));
  RolloutResult whole;
  NLQ_RETURN_IF_ERROR(tasks_.Run(
      split.chunks(), split.concurrency,
      [&](int64_t index, int slot) -> absl::Status {
        NLQ_ASSIGN_OR_RETURN(
            parts[slot],
            Call(request.Slice(plant, static_cast<int>(split.First(index)),
                               split.Count(index))));
        return absl::OkStatus();
      },
      [&](int slot) { whole.Append(parts[slot]); }));
  return whole;
}

absl::Status EpisodeRunner::Stream(
    const PerturbedBatch& batch, absl::FunctionRef<void(Chunk&)> fill,
    absl::FunctionRef<void(const Chunk&, const RolloutResult&)> consume) {
  NLQ_RETURN_IF_ERROR(ExpectBudget(batch.episodes, batch.horizon));
  const RolloutRequest shared{.start = {.horizon = batch.horizon},
                              .basis = batch.basis,
                              .gains = batch.centre,
                              .memory = batch.memory,
                              .perturbation = batch.radius};
  const size_t gain_count = shared.GainCount(description());
  const bool drawn = batch.radius > 0;
  const Split split =
      Plan(*plant_, batch.episodes,
           {.horizon = batch.horizon,
            .values_sent = drawn ? 0 : gain_count,
            .values_shared = MemoryValues(shared) + batch.centre.size(),
            .values_drawn = drawn ? gain_count : 0});
  chunks_.resize(SlotCount(split.concurrency));
  std::vector<RolloutResult> results(chunks_.size());
  return tasks_.Run(
      split.chunks(), split.concurrency,
      [&](int64_t index, int slot) -> absl::Status {
        Chunk& chunk = chunks_[slot];
        chunk.first = split.First(index);
        chunk.seeds.resize(split.Count(index));
        chunk.gains.resize(chunk.seeds.size() * gain_count);
        fill(chunk);
        RolloutRequest request = shared;
        request.start.seeds = chunk.seeds;
        if (!drawn) request.gains = chunk.gains;
        NLQ_ASSIGN_OR_RETURN(results[slot], Call(request));
        return absl::OkStatus();
      },
      [&](int slot) { consume(chunks_[slot], results[slot]); });
}

}  // namespace nlq
