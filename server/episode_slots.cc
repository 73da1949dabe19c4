#include "server/episode_slots.h"

#include <chrono>

namespace nlq {

void EpisodeSlots::Return::operator()(EpisodeSlots* slots) const {
  const std::scoped_lock lock(slots->mutex_);
  slots->free_ += count;
  slots->freed_.notify_all();
}

absl::StatusOr<EpisodeSlots::Lease> EpisodeSlots::Acquire(
    int count, const Cancelled& cancelled) {
  constexpr auto kPoll = std::chrono::milliseconds(100);
  constexpr int kPolls = 20;
  if (capacity_ == 0) return Lease(nullptr, {0});
  if (count > capacity_) {
    return PastLimit("episodes: this plant runs at most ", capacity_,
                     " at once, got ", count);
  }
  std::unique_lock lock(mutex_);
  for (int poll = 0; poll < kPolls && !cancelled(); ++poll) {
    if (freed_.wait_for(lock, kPoll, [&] { return free_ >= count; })) {
      free_ -= count;
      return Lease(this, {count});
    }
  }
  return PastLimit("episodes: this plant runs at most ", capacity_,
                   " at once, and other calls hold ", capacity_ - free_);
}

}  // namespace nlq
