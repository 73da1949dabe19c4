// Lets a signal end a long computation, which then unwinds to whoever asked for
// it. The matrix routines and the simulator poll, so nothing else has to.
#pragma once

#include <functional>

namespace nlq {

struct Interruption {};

// While one lives, PollInterruption throws if `wanted`, on any thread.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<bool()> wanted);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<bool()> wanted_;
};

void PollInterruption();

}  // namespace nlq
