#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/plant.h"
#include "server/workers/launch.h"
#include "server/workers/options.h"
#include "server/workers/process.h"
#include "server/workers/worker_link.h"

namespace nlq {

// One worker process, shared by the batches that have episodes in it. They take
// turns, in the order that they asked. Once broken, it stays so.
class Worker final : public WorkerLink {
 public:
  // `recovering` tells it that the worker before it broke.
  static absl::StatusOr<std::shared_ptr<Worker>> Launch(
      const WorkerLaunch& launch, const WorkerOptions& options, bool recovering,
      const Cancelled& cancelled);

  const std::string& greeting() const { return greeting_; }
  Process& process() { return *process_; }

  Turn AwaitTurn(const Cancelled& cancelled) override;
  void Send(const Frame& frame) override;
  bool Receive(Frame& frame, double seconds,
               const Cancelled& cancelled) override;
  void Post(Frame frame) override;
  // The same, unless this has been called before.
  void PostOnce(const Frame& frame);

  void Break(const std::string& cause) override;
  bool broken() const { return broken_; }
  std::string cause() const override;

  // Counts the episodes that batches hold here; negative when they leave.
  void AddEpisodes(int count);
  int episodes() const { return episodes_; }
  bool has_served() const { return most_episodes_ > 0; }

  void MarkSpent() override { spent_ = true; }
  // Whether it asked to be replaced, or its memory has grown without a reason.
  // Call it from one thread at a time.
  bool IsWornOut();

 private:
  Worker(std::unique_ptr<Process> process, const WorkerOptions& options)
      : process_(std::move(process)), options_(options) {}

  void EndTurn() override;
  void BreakAsHung(double seconds);

  const std::unique_ptr<Process> process_;
  const WorkerOptions options_;
  std::string greeting_;
  std::once_flag posted_once_;

  std::atomic<bool> broken_ = false;
  std::atomic<bool> spent_ = false;
  std::atomic<int> batches_ = 0;
  std::atomic<int> episodes_ = 0;
  std::atomic<int> most_episodes_ = 0;
  int measured_episodes_ = -1;  // What `usual_bytes_` had to hold.
  size_t usual_bytes_ = 0;

  mutable std::mutex mutex_;
  std::list<std::condition_variable> queue_;  // The first has the turn.
  std::vector<Frame> posted_;
  std::string cause_;
};

}  // namespace nlq
