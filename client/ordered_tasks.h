#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "common/status.h"

namespace nlq {

// Twice the concurrency, so that one slow task doesn't idle the other threads.
inline int SlotCount(int concurrency) { return 2 * concurrency; }

// Runs tasks that mostly wait on a network, and hands their results on in
// order. It has threads of its own, as a pool sized to the cores would be idle.
class OrderedTasks {
 public:
  // Leaves its result in `slot`, which is below SlotCount(concurrency).
  using Produce = absl::FunctionRef<absl::Status(int64_t index, int slot)>;
  using Consume = absl::FunctionRef<void(int slot)>;

  OrderedTasks() = default;
  ~OrderedTasks();

  // Produces `count` results, `concurrency` at a time, and consumes them one at
  // a time by index. After an error it starts no more, and waits for the rest.
  absl::Status Run(int64_t count, int concurrency, Produce produce,
                   Consume consume);

 private:
  struct Job;

  void Help();
  bool Advance(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  Job* job_ = nullptr;
  bool closing_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace nlq
