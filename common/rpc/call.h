#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/support/async_unary_call.h>

#include <memory>

#include "common/plant.h"

namespace nlq {

// A client's call, which its caller can walk away from. gRPC's blocking calls
// outlast both cancellation and their deadline while a write to a frozen server
// is stuck.
class Call {
 public:
  explicit Call(Cancelled cancelled = NeverCancelled);
  Call(const Call&) = delete;
  ~Call();

  grpc::ClientContext& context() { return state_->context; }
  grpc::CompletionQueue& queue() { return state_->queue; }
  void SetTimeout(double seconds);

  // The call's one place for what its operations write to. It lasts as long as
  // they do.
  template <typename Storage>
  Storage& Keep() {
    state_->storage = std::make_shared<Storage>();
    return *static_cast<Storage*>(state_->storage.get());
  }
  // The tag for one more operation.
  void* Begin();
  // Waits for all operations, and says whether each one succeeded. An error,
  // kCancelled or kDeadlineExceeded, ends the call.
  absl::StatusOr<bool> Await();

  // Ends a call whose `stream` is in its storage, and returns the final status.
  template <typename Stream>
  absl::Status Finish(Stream& stream) {
    stream.Finish(&state_->status, Begin());
    return AwaitStatus();
  }

  // Runs a whole unary call, which was prepared on context() and queue().
  template <typename Response>
  absl::Status Run(
      std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> prepared,
      Response& response) {
    auto& [reader, reply] = Keep<std::pair<decltype(prepared), Response>>();
    reader = std::move(prepared);
    reader->StartCall();
    reader->Finish(&reply, &state_->status, Begin());
    NLQ_RETURN_IF_ERROR(AwaitStatus());
    response = std::move(reply);
    return absl::OkStatus();
  }

 private:
  struct State {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    grpc::Status status;
    std::shared_ptr<void> storage;
    int pending = 0;
    bool all_succeeded = true;

    // Whether all operations are over by then.
    bool Drain(std::chrono::system_clock::time_point deadline);
    // The same, without letting the core sleep.
    void Poll(std::chrono::system_clock::duration most);
  };

  absl::Status AwaitStatus();

  Cancelled cancelled_;
  std::unique_ptr<State> state_;
};

}  // namespace nlq
