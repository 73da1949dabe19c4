#include "server/episode_slots.h"

#include <chrono>

#include "common/rpc/busy.h"

namespace nlq {

void EpisodeSlots::Return::operator()(EpisodeSlots* slots) const {
  const std::scoped_lock lock(slots->mutex_);
  slots->free_ += count;
  ++slots->returns_;
  slots->freed_.notify_all();
}

absl::StatusOr<EpisodeSlots::Lease> EpisodeSlots::Acquire(
    int count, const Cancelled& cancelled) {
  constexpr auto kPoll = std::chrono::milliseconds(100);
  constexpr int kPolls = 10;
  if (capacity_ == 0) return Lease(nullptr, {0});
  if (count > capacity_) {
    return PastLimit("episodes: this plant runs at most ", capacity_,
                     " at once, got ", count);
  }
  std::unique_lock lock(mutex_);
  const auto place = waiting_.insert(waiting_.end(), count);
  const auto my_turn = [&] {
    return place == waiting_.begin() && free_ >= count;
  };
  for (int poll = 0; poll < kPolls && !my_turn() && !cancelled(); ++poll) {
    const int64_t returns = returns_;
    freed_.wait_for(lock, kPoll, my_turn);
    if (returns_ != returns) poll = 0;
  }
  const bool granted = my_turn();
  waiting_.erase(place);
  freed_.notify_all();
  if (granted) {
    free_ -= count;
    return Lease(this, {count});
  }
  if (cancelled()) return absl::CancelledError("cancelled");
  return Busy("episodes: this plant runs at most ", capacity_,
              " at once, and other calls hold ", capacity_ - free_);
}

}  // namespace nlq
