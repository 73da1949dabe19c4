#include "common/rpc/call.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "common/rpc/wire.h"

namespace nlq {
namespace {

using DeadlineClock = std::chrono::system_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Waking a sleeping core can take longer than a small plant's reply. Polling
// for longer would keep a server on the same machine from using that core.
constexpr auto kStayAwake = std::chrono::microseconds(100);

}  // namespace

bool Call::State::Drain(DeadlineClock::time_point deadline) {
  for (; pending > 0; --pending) {
    void* tag = nullptr;
    bool succeeded = false;
    if (queue.AsyncNext(&tag, &succeeded, deadline) !=
        grpc::CompletionQueue::GOT_EVENT) {
      return false;
    }
    all_succeeded &= succeeded;
  }
  return true;
}

Call::Call(Cancelled cancelled)
    : cancelled_(std::move(cancelled)), state_(std::make_unique<State>()) {}

Call::~Call() {
  if (state_->Drain(DeadlineClock::now() + kPollInterval)) return;
  std::thread([state = std::move(state_)] {
    state->Drain(DeadlineClock::time_point::max());
  }).detach();
}

void Call::SetTimeout(double seconds) {
  constexpr double kAYear = 365 * 24 * 3600;
  context().set_deadline(
      DeadlineClock::now() +
      std::chrono::duration_cast<DeadlineClock::duration>(
          std::chrono::duration<double>(std::min(seconds, kAYear))));
}

void* Call::Begin() {
  ++state_->pending;
  return state_.get();
}

void Call::State::Poll(DeadlineClock::duration most) {
  const DeadlineClock::time_point end = DeadlineClock::now() + most;
  while (DeadlineClock::now() < end && !Drain(DeadlineClock::time_point())) {
    std::this_thread::yield();
  }
}

absl::StatusOr<bool> Call::Await() {
  state_->Poll(kStayAwake);
  while (!state_->Drain(DeadlineClock::now() + kPollInterval)) {
    const bool expired = DeadlineClock::now() > context().deadline();
    if (!expired && !cancelled_()) continue;
    context().TryCancel();
    return expired ? absl::DeadlineExceededError("no reply")
                   : absl::CancelledError("cancelled");
  }
  return std::exchange(state_->all_succeeded, true);
}

absl::Status Call::AwaitStatus() {
  NLQ_RETURN_IF_ERROR(Await().status());
  return FromWire(state_->status);
}

}  // namespace nlq
