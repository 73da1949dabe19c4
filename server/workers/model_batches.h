#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/workers/frames.h"
#include "server/workers/worker_loop.h"

namespace nlq {

// Read after each episode's step. The exact clock would stall the processor for
// a good part of a compiled step.
std::chrono::nanoseconds CoarseNow();

// To the server, from a worker.
void Reply(const Frame& frame);

// The episodes that a worker holds, batch by batch.
class ModelBatches {
 public:
  explicit ModelBatches(WorkerModel& model) : model_(model) {}

  // Answers kStart or kStep.
  void Advance(const Frame& request, Frame& reply);
  void Stop(const Frame& request);

 private:
  using Episodes = std::vector<std::unique_ptr<WorkerEpisode>>;

  void Start(std::string_view body, Episodes& episodes);
  void Step(std::string_view body, Episodes& episodes);
  std::span<double> Outputs(size_t episode);
  void Fail(size_t episode, const absl::Status& cause);
  void ReportProgress();

  WorkerModel& model_;
  std::map<uint32_t, Episodes> batches_;
  std::vector<double> inputs_;
  // The reply that is being put together.
  size_t width_ = 0;
  std::vector<double> results_;
  std::vector<Ending> endings_;
  std::string failure_;
  std::chrono::nanoseconds last_frame_{};
};

}  // namespace nlq
