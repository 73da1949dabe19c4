#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace nlq {

// Runs checks at intervals on a thread of its own, so that the calls that they
// watch need no timers.
class Watchdog {
 public:
  using Check = std::function<void()>;

  // Keeps a check running. Its destructor waits for a round that is under way,
  // so a check may use whatever outlives its Watch.
  class Watch {
   public:
    Watch(Watchdog& watchdog, Check check);
    Watch(const Watch&) = delete;
    ~Watch();

   private:
    Watchdog& watchdog_;
    std::list<Check>::iterator entry_;
  };

  explicit Watchdog(std::chrono::milliseconds interval);

 private:
  std::mutex mutex_;
  std::list<Check> checks_;
  std::jthread thread_;
};

}  // namespace nlq
