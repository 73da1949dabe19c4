#include "client/run/interrupt.h"

#include <atomic>
#include <csignal>

#include "common/clock.h"

namespace nlq {
namespace {

constinit std::atomic<Clock::time_point> first_signal =
    Clock::time_point::max();
static_assert(decltype(first_signal)::is_always_lock_free);

void Note(int /*signal*/) {
  Clock::time_point none = Clock::time_point::max();
  first_signal.compare_exchange_strong(none, Clock::now());
}

}  // namespace

void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = Note;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool Interrupted(std::chrono::nanoseconds age) {
  return first_signal.load() <= Clock::now() - age;
}

}  // namespace nlq
