#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "client/run/state.h"
#include "common/clock.h"

namespace nlq {

// Progress on standard error: one line that is redrawn on a terminal, and
// elsewhere plain lines, each second at first and rarer in a long run.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  // Between iterations.
  void Show(const RunState& state);
  // During one, from any thread, so that a slow plant doesn't look frozen.
  void Tick(int64_t plant_steps);

 private:
  bool terminal_;
  Clock::time_point began_ = Clock::now();
  std::atomic<Clock::time_point> due_ = began_;
  std::string stage_;
};

}  // namespace nlq
