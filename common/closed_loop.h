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
  class Lockstep;

  // The plant and the request must outlive the loop.
  static absl::StatusOr<std::unique_ptr<ClosedLoop>> Create(
      Plant& plant, const RolloutRequest& request);

  // Runs these episodes of the request as one batch. Ranges that don't overlap
  // may run at the same time.
  absl::Status Run(int first, int count, const Cancelled& cancelled);
  // Runs all episodes, in one batch of at most `batch_size` after another.
  absl::Status RunAll(int batch_size, const Cancelled& cancelled);

  // As Run, for a caller that takes the steps itself.
  absl::StatusOr<Lockstep> Begin(int first, int count,
                                 const Cancelled& cancelled);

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

  Plant& plant_;
  const RolloutRequest& request_;
  Law law_;
  RolloutResult result_;
  std::mutex failure_mutex_;
};

// A batch of a ClosedLoop's episodes. Its last step gives the loop its results.
class ClosedLoop::Lockstep {
 public:
  bool done() const { return seen_.running == 0; }
  absl::Status Step();

 private:
  friend class ClosedLoop;
  Lockstep(ClosedLoop& loop, int first, const RolloutRequest& part,
           std::unique_ptr<Batch> batch);

  void RecordStart();
  void RecordStep();
  void Finish();

  ClosedLoop& loop_;
  int first_;
  std::span<const double> all_excitation_;
  std::unique_ptr<Batch> batch_;
  const Observation& seen_;
  Tiles gains_, excitation_, actions_, costs_, memory_, next_memory_;
};

}  // namespace nlq
