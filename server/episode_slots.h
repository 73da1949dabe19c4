#pragma once

#include <condition_variable>
#include <functional>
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

  // Waits a moment for episodes that are about to end.
  absl::StatusOr<Lease> Acquire(int count, const Cancelled& cancelled);

 private:
  const int capacity_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
};

}  // namespace nlq
