#include "client/episode_runner.h"

#include <algorithm>

#include "common/message_size.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// How a batch is cut into calls.
struct Split {
  int64_t episodes;
  int chunk_size;
  int concurrency;

  int64_t chunks() const { return (episodes + chunk_size - 1) / chunk_size; }
  int64_t First(int64_t chunk) const { return chunk * chunk_size; }
  int Count(int64_t chunk) const {
    return static_cast<int>(
        std::min<int64_t>(chunk_size, episodes - First(chunk)));
  }
};

Split Plan(const Description& plant, int64_t episodes,
           const RolloutShape& shape) {
  // Less than this is quicker to run than to send as a call of its own.
  constexpr int64_t kLeastStepsPerCall = 16'384;
  // Calls at once would compete for a plant's few episodes.
  const int concurrency = plant.max_episodes > 0 ? 1 : std::max(2, CoreCount());
  const int64_t share = std::max((episodes + concurrency - 1) / concurrency,
                                 kLeastStepsPerCall / (shape.horizon + 1) + 1);
  int most = MaxRolloutEpisodes(plant, shape);
  if (most == 0) most = kLanes;  // These go over Step.
  if (most > kLanes) most -= most % kLanes;
  const int64_t whole_tiles = (share + kLanes - 1) / kLanes * kLanes;
  return {episodes, static_cast<int>(std::min<int64_t>(whole_tiles, most)),
          concurrency};
}

}  // namespace

EpisodeRunner::EpisodeRunner(Plant& plant, int64_t max_steps,
                             Cancelled cancelled)
    : plant_(&plant), max_steps_(max_steps), cancelled_(std::move(cancelled)) {}

absl::Status EpisodeRunner::ExpectBudget(int64_t episodes, int horizon) const {
  if (episodes <= Affordable(horizon)) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      episodes, " more episodes of ", horizon,
      " steps would pass the budget of ", max_steps_, " plant steps"));
}

absl::StatusOr<RolloutResult> EpisodeRunner::Call(
    const RolloutRequest& request) {
  if (cancelled_()) return absl::CancelledError("cancelled");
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
  const Split split = Plan(plant, episodes, RolloutShape::Of(request, plant));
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
                              .basis = batch.basis};
  const size_t gain_count = shared.GainCount(description());
  const Split split =
      Plan(description(), batch.episodes,
           {.horizon = batch.horizon, .values_sent = gain_count});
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
        request.gains = chunk.gains;
        NLQ_ASSIGN_OR_RETURN(results[slot], Call(request));
        return absl::OkStatus();
      },
      [&](int slot) { consume(chunks_[slot], results[slot]); });
}

}  // namespace nlq
