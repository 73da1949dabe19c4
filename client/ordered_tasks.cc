#include "client/ordered_tasks.h"

#include <algorithm>
#include <utility>

namespace nlq {

struct OrderedTasks::Job {
  int64_t count;
  int concurrency;
  Produce produce;
  Consume consume;
  std::vector<bool> ready;  // By slot.
  int64_t started = 0;
  int64_t consumed = 0;
  int producing = 0;
  bool consuming = false;
  absl::Status status;

  int Slot(int64_t index) const {
    return static_cast<int>(index % std::ssize(ready));
  }
  bool CanConsume() const {
    return status.ok() && !consuming && ready[Slot(consumed)];
  }
  bool CanProduce() const {
    return status.ok() && started < count && producing < concurrency &&
           started - consumed < std::ssize(ready);
  }
  bool Done() const {
    return producing == 0 && !consuming && (consumed == count || !status.ok());
  }
};

OrderedTasks::~OrderedTasks() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

absl::Status OrderedTasks::Run(int64_t count, int concurrency, Produce produce,
                               Consume consume) {
  Job job{count, concurrency, produce, consume,
          std::vector<bool>(SlotCount(concurrency))};
  std::unique_lock lock(mutex_);
  job_ = &job;
  // The caller works too, so a single task needs no other thread.
  while (std::ssize(helpers_) + 1 < std::min<int64_t>(count, concurrency)) {
    helpers_.emplace_back([this] { Help(); });
  }
  if (count > 1) changed_.notify_all();
  while (!job.Done()) {
    if (!Advance(lock)) changed_.wait(lock);
  }
  job_ = nullptr;
  return job.status;
}

void OrderedTasks::Help() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (job_ == nullptr || !Advance(lock)) changed_.wait(lock);
  }
}

// Does one piece of work, if there is any.
bool OrderedTasks::Advance(std::unique_lock<std::mutex>& lock) {
  Job& job = *job_;
  if (job.CanConsume()) {
    const int slot = job.Slot(job.consumed);
    job.consuming = true;
    lock.unlock();
    job.consume(slot);
    lock.lock();
    job.consuming = false;
    job.ready[slot] = false;
    ++job.consumed;
  } else if (job.CanProduce()) {
    const int64_t index = job.started++;
    ++job.producing;
    lock.unlock();
    const absl::Status status = job.produce(index, job.Slot(index));
    lock.lock();
    --job.producing;
    job.ready[job.Slot(index)] = true;
    job.status.Update(status);
  } else {
    return false;
  }
  if (job.count > 1 && (job.Done() || job.CanProduce())) changed_.notify_all();
  return true;
}

}  // namespace nlq
