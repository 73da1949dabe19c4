// Holds all calls together to a server's limits.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <chrono>

#include "common/rpc/watchdog.h"
#include "server/service/access.h"

namespace google::protobuf {
class Message;
}

#include "common/clock.h"

namespace nlq {

class Admission {
 public:
  // A call's share of the streams and the memory, until it is destroyed.
  class Ticket {
   public:
    explicit Ticket(Admission& admission) : admission_(admission) {}
    Ticket(const Ticket&) = delete;
    ~Ticket();

    // Checks the token, and takes a stream.
    absl::Status Enter(const grpc::ServerContextBase& context);
    // Raises the share of memory to `bytes`.
    absl::Status Reserve(size_t bytes);
    // Empties `bytes`, and reserves what the message takes.
    absl::Status Parse(grpc::ByteBuffer& bytes,
                       google::protobuf::Message& message);

   private:
    Admission& admission_;
    bool entered_ = false;
    size_t reserved_ = 0;
  };

  // Closes a stream whose client has kept it waiting too long.
  class IdleWatch {
   public:
    IdleWatch(Admission& admission, grpc::ServerContextBase& context);

    // Time in between doesn't count. Both are a single store.
    void BeginWork() { waits_.store(0, std::memory_order_relaxed); }
    void EndWork() { waits_.store(++count_, std::memory_order_relaxed); }

   private:
    void Check(grpc::ServerContextBase& context, double limit);

    uint64_t count_ = 1;
    std::atomic<uint64_t> waits_ = 1;  // The present wait's number, or 0.
    uint64_t seen_ = 0;
    Clock::time_point seen_at_;
    Watchdog::Watch watch_;
  };

  Admission(Access access, const ServerOptions& options);

  const Access& access() const { return access_; }
  size_t max_bytes() const { return max_bytes_; }

 private:
  const Access access_;
  const int max_streams_;
  const size_t max_bytes_;
  const double idle_seconds_;
  std::atomic<int> streams_ = 0;
  std::atomic<size_t> bytes_ = 0;
  Watchdog watchdog_{std::chrono::milliseconds(200)};
};

}  // namespace nlq
