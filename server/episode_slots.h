#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "common/plant.h"

namespace nlq {

// Holds the whole server to a plant's max_episodes.
class EpisodeSlots {
 public:
  struct Return {
    int count;
    void operator()(EpisodeSlots* slots) const;
  };
  // Gives its slots back when it is reset or destroyed.
  using Lease = std::unique_ptr<EpisodeSlots, Return>;

  // 0 is no limit.
  explicit EpisodeSlots(int capacity) : capacity_(capacity), free_(capacity) {}

  // First come, first served. Gives up once no episode has ended for a moment.
  absl::StatusOr<Lease> Acquire(int count, const Cancelled& cancelled);

 private:
  const int capacity_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
  int64_t returns_ = 0;
  std::list<int> waiting_;  // Each call's count, in order of arrival.
};

}  // namespace nlq
