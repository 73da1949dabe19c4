#pragma once

#include <memory>
#include <mutex>

#include "common/compute/tape.h"
#include "common/plant.h"

namespace nlq {

// Runs a policy against Plant::Start and Batch::Step. Servers and clients share
// this code, so that Rollout and Step agree bit for bit.
class ClosedLoop {
 public:
  // The plant and the request must outlive the loop.
  static absl::StatusOr<std::unique_ptr<ClosedLoop>> Create(
      Plant& plant, const RolloutRequest& request);

  // Runs these episodes of the request as one batch. Ranges that don't overlap
  // may run at the same time.
  absl::Status Run(int first, int count, const Cancelled& cancelled);
  // Runs all episodes, in one batch of at most `batch_size` after another.
  absl::Status RunAll(int batch_size, const Cancelled& cancelled);

  // The policy's share of a step, as Tape::Work.
  size_t Work() const { return law_.step.Work(); }
  RolloutResult TakeResult() { return std::move(result_); }

 private:
  // The request's Controller, compiled.
  struct Law {
    int memory_size = 0;
    Tape start;  // Gives the first memory, if there is any.
    Tape step;   // Gives the action and the next memory.
  };

  static absl::StatusOr<Law> CompileLaw(const Description& plant,
                                        const RolloutRequest& request);
  ClosedLoop(Plant& plant, const RolloutRequest& request, Law law);

  void RecordStart(int first, const Observation& seen);
  void RecordStep(int first, const Tiles& actions, const Observation& seen);
  void Finish(int first, const Tiles& costs, const Observation& seen);

  Plant& plant_;
  const RolloutRequest& request_;
  Law law_;
  RolloutResult result_;
  std::mutex failure_mutex_;
};

}  // namespace nlq
