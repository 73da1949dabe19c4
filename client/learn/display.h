#pragma once

#include <chrono>

#include "client/learn/state.h"

namespace nlq {

// Progress on standard error: one line that is redrawn on a terminal, and a
// plain line each second elsewhere.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void Show(const RunState& state);

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point due_ = began_;
};

}  // namespace nlq
