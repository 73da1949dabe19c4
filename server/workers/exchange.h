#pragma once

#include <vector>

#include "server/workers/worker_link.h"

namespace nlq {

// One batch's dealings with one worker.
struct Conversation {
  std::shared_ptr<WorkerLink> worker;
  Frame frame;  // The request, and then its reply.
  bool answered = false;
  WorkerLink::Turn turn;
};

// Every request is sent before any reply is read, so workers run together.
// Each `Part` is a Conversation. The only error is to be cancelled.
template <typename Part>
absl::Status Exchange(std::vector<Part>& parts, double seconds,
                      const Cancelled& cancelled) {
  for (Conversation& part : parts) {
    part.turn = part.worker->AwaitTurn(cancelled);
    if (part.turn && !cancelled()) continue;
    for (Conversation& other : parts) other.turn.reset();
    return absl::CancelledError("cancelled");
  }
  for (const Conversation& part : parts) part.worker->Send(part.frame);
  for (Conversation& part : parts) {
    part.answered = part.worker->Receive(part.frame, seconds, cancelled);
    if (part.answered && part.frame.header.flag != 0) part.worker->MarkSpent();
    part.turn.reset();
  }
  return absl::OkStatus();
}

}  // namespace nlq
