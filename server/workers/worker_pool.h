#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/plant.h"
#include "server/workers/launch.h"
#include "server/workers/options.h"

namespace nlq {

class Worker;

// Keeps worker processes running, and replaces those that crash, hang or leak.
class WorkerPool {
 public:
  // Room for some of a batch's episodes, held until `worker` is destroyed.
  struct Share {
    std::shared_ptr<Worker> worker;
    int episodes;
  };

  // Returns once a first worker has loaded the plant, or with its refusal.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Launch(
      WorkerLaunch launch, const WorkerOptions& options);
  ~WorkerPool();

  // What that worker said of the plant.
  const std::string& greeting() const { return greeting_; }
  const WorkerOptions& options() const { return options_; }
  int episodes_per_process() const { return launch_.episodes_per_process; }
  bool runs_rollouts() const { return launch_.runs_rollouts; }

  // Returns once that many workers are running.
  absl::Status GrowTo(int workers);

  // Spreads episodes so as to even the load, after waiting for any replacement.
  // Shares come in one order for all callers, so taking turns in it can't
  // deadlock. They hold fewer episodes than asked if workers won't start.
  absl::StatusOr<std::vector<Share>> Assign(int episodes,
                                            const Cancelled& cancelled);

 private:
  // A place for one worker, and the thread that keeps it filled.
  struct Slot {
    std::shared_ptr<Worker> worker;
    absl::Status launch_error;
    bool wanted = true;  // A new worker is asked for, or on its way.
    std::thread keeper;
  };

  WorkerPool(WorkerLaunch launch, const WorkerOptions& options)
      : launch_(std::move(launch)), options_(options) {}

  void Keep(Slot& slot);
  void Fill(Slot& slot, bool recovering);
  bool Settled() const;
  std::vector<Share> Divide(int episodes);

  const WorkerLaunch launch_;
  const WorkerOptions options_;
  std::string greeting_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Slot> slots_;
  bool greeted_ = false;
  std::atomic<bool> closing_ = false;
};

}  // namespace nlq
