#include "common/rpc/watchdog.h"

#include <condition_variable>

namespace nlq {

Watchdog::Watch::Watch(Watchdog& watchdog, Check check) : watchdog_(watchdog) {
  const std::scoped_lock lock(watchdog_.mutex_);
  entry_ = watchdog_.checks_.insert(watchdog_.checks_.end(), std::move(check));
}

Watchdog::Watch::~Watch() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.checks_.erase(entry_);
}

Watchdog::Watchdog(std::chrono::milliseconds interval)
    : thread_([this, interval](const std::stop_token& stop) {
        std::condition_variable_any alarm;
        std::unique_lock lock(mutex_);
        while (!alarm.wait_for(lock, stop, interval,
                               [&] { return stop.stop_requested(); })) {
          for (const Check& check : checks_) check();
        }
      }) {}

}  // namespace nlq
