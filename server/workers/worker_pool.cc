#include "server/workers/worker_pool.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <climits>

#include "common/text.h"
#include "server/workers/worker.h"

namespace nlq {
namespace {

bool IsBroken(Worker& worker) {
  if (worker.process().HasExited()) worker.Break("the simulator crashed");
  return worker.broken();
}

// One that still holds episodes ends when the last of them lets go of it.
void Dismiss(Worker& worker, bool closing) {
  const pid_t pid = worker.process().pid();
  if (worker.broken()) {
    const std::string end = worker.process().End();
    spdlog::warn("worker {}: {}; it {}", pid, worker.cause(), end);
    return;
  }
  if (!closing) {
    spdlog::warn("worker {}: worn out, with {} MiB in use; replacing it", pid,
                 worker.process().ResidentBytes() >> 20);
  }
  if (worker.episodes() == 0) worker.process().End();
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerPool>> WorkerPool::Launch(
    WorkerLaunch launch, const WorkerOptions& options) {
  std::unique_ptr<WorkerPool> pool(new WorkerPool(std::move(launch), options));
  NLQ_RETURN_IF_ERROR(pool->GrowTo(1));
  return pool;
}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (Slot& slot : slots_) slot.keeper.join();
}

absl::Status WorkerPool::GrowTo(int workers) {
  std::unique_lock lock(mutex_);
  while (std::ssize(slots_) < workers) {
    Slot& slot = slots_.emplace_back();
    slot.keeper = std::thread([this, &slot] { Keep(slot); });
  }
  changed_.wait(lock, [&] { return Settled(); });
  for (const Slot& slot : slots_) NLQ_RETURN_IF_ERROR(slot.launch_error);
  return absl::OkStatus();
}

bool WorkerPool::Settled() const {
  return std::ranges::none_of(slots_, &Slot::wanted);
}

void WorkerPool::Keep(Slot& slot) {
  bool recovering = false;
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (slot.wanted) {
      lock.unlock();
      Fill(slot, recovering);
      lock.lock();
    }
    while (!closing_ && !slot.wanted &&
           !(slot.worker && IsBroken(*slot.worker))) {
      changed_.wait_for(lock, kWorkerTick);
    }
    std::shared_ptr<Worker> old = std::move(slot.worker);
    if (!old) continue;
    // Workers that keep dying unused are replaced on demand, not in a loop.
    slot.wanted = slot.wanted || old->has_served() || !recovering;
    recovering = old->broken();
    lock.unlock();
    Dismiss(*old, closing_);
    old.reset();
    lock.lock();
  }
}

void WorkerPool::Fill(Slot& slot, bool recovering) {
  absl::StatusOr<std::shared_ptr<Worker>> worker = Worker::Launch(
      launch_, options_, recovering, [&] { return closing_.load(); });
  const std::scoped_lock lock(mutex_);
  slot.launch_error = worker.status();
  if (worker.ok() && !std::exchange(greeted_, true)) {
    greeting_ = (*worker)->greeting();
  }
  if (worker.ok() && (*worker)->greeting() != greeting_) {
    slot.launch_error =
        Failure("the plant has changed since the server loaded it");
  }
  if (slot.launch_error.ok()) {
    slot.worker = *std::move(worker);
  } else if (greeted_ && !closing_) {
    spdlog::error("a worker can't be started: {}",
                  Printable(std::string(slot.launch_error.message())));
  }
  slot.wanted = false;
  changed_.notify_all();
}

absl::StatusOr<std::vector<WorkerPool::Share>> WorkerPool::Assign(
    int episodes, const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  for (Slot& slot : slots_) {
    if (slot.worker && !IsBroken(*slot.worker) && !slot.worker->IsWornOut()) {
      continue;
    }
    slot.wanted = true;
    changed_.notify_all();
  }
  while (!changed_.wait_for(lock, kWorkerTick, [&] { return Settled(); })) {
    if (cancelled()) return absl::CancelledError("cancelled");
  }
  return Divide(episodes);
}

std::vector<WorkerPool::Share> WorkerPool::Divide(int episodes) {
  const int capacity =
      episodes_per_process() > 0 ? episodes_per_process() : INT_MAX;
  std::vector<int> loads;
  for (const Slot& slot : slots_) {
    loads.push_back(slot.worker ? slot.worker->episodes() : capacity);
  }
  std::vector<int> counts(loads.size());
  for (int e = 0; e < episodes; ++e) {
    const auto least = std::ranges::min_element(loads);
    if (*least >= capacity) break;
    ++*least;
    ++counts[least - loads.begin()];
  }
  std::vector<Share> shares;
  for (size_t i = 0; i < counts.size(); ++i) {
    const int count = counts[i];
    if (count == 0) continue;
    const std::shared_ptr<Worker>& worker = slots_[i].worker;
    worker->AddEpisodes(count);
    const auto leave = [worker, count](Worker*) {
      worker->AddEpisodes(-count);
    };
    shares.push_back({{worker.get(), leave}, count});
  }
  return shares;
}

}  // namespace nlq
