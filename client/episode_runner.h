#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "client/ordered_tasks.h"
#include "common/plant.h"

namespace nlq {

// Many episodes, each under gains of its own that are made when needed.
struct PerturbedBatch {
  int64_t episodes = 0;
  int horizon = 0;
  std::span<const std::string> basis;
  const Memory* memory = nullptr;  // For all episodes. Null or empty for none.
  // With a radius, the episodes run PerturbedGains about `centre`, and a
  // chunk's own gains are never read.
  std::span<const double> centre;
  double radius = 0;
};

// Consecutive episodes of a PerturbedBatch. How a batch is cut varies with the
// plant and the machine, so results must not depend on it.
struct Chunk {
  int64_t first = 0;
  std::vector<uint64_t> seeds;  // One an episode.
  std::vector<double> gains;    // p x (n + d) an episode.
};

// A client's one way to run episodes. It cuts batches of any size into
// concurrent calls that the plant can take, and counts plant steps.
class EpisodeRunner {
 public:
  static constexpr int64_t kNoBudget = std::numeric_limits<int64_t>::max();

  explicit EpisodeRunner(Plant& plant, int64_t max_steps = kNoBudget,
                         Cancelled cancelled = NeverCancelled);

  const Description& description() const { return plant_->description(); }

  int64_t steps() const { return steps_; }
  int64_t steps_left() const { return max_steps_ - steps_; }
  // For a run that resumes.
  void set_steps(int64_t steps) { steps_ = steps; }
  int64_t episodes() const { return episodes_; }
  int64_t episodes_left() const { return max_episodes_ - episodes_; }
  void LimitEpisodes(int64_t used, int64_t most) {
    episodes_ = used;
    max_episodes_ = most;
  }
  // How many more episodes of `horizon` steps the budget is sure to cover.
  int64_t Affordable(int horizon) const {
    return std::min(steps_left() / (horizon + 1), episodes_left());
  }

  // Both fail with kOutOfRange, having run nothing, if the batch might pass the
  // budget.
  absl::StatusOr<RolloutResult> Run(const RolloutRequest& request);

  // Holds only a few chunks at a time. `fill` sets the seeds and gains of a
  // chunk, which come sized, and runs on several threads at once. `consume`
  // sees the chunks one at a time, in episode order.
  absl::Status Stream(
      const PerturbedBatch& batch, absl::FunctionRef<void(Chunk&)> fill,
      absl::FunctionRef<void(const Chunk&, const RolloutResult&)> consume);

 private:
  absl::Status ExpectBudget(int64_t episodes, int horizon) const;
  absl::StatusOr<RolloutResult> Call(const RolloutRequest& request);

  Plant* plant_;
  int64_t max_steps_;
  Cancelled cancelled_;
  std::atomic<int64_t> steps_ = 0;
  int64_t max_episodes_ = kNoBudget;
  std::atomic<int64_t> episodes_ = 0;
  std::vector<Chunk> chunks_;  // Kept, since fresh pages are slow.
  OrderedTasks tasks_;
};

}  // namespace nlq
