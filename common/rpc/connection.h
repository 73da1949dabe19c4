#pragma once

#include <memory>
#include <string>

#include "common/rpc/remote_plant.h"

namespace nlq {

// The plant at one server, for the life of one connection. It retries nothing.
class Connection : public Plant {
 public:
  // One attempt, of at most `options.wait_seconds`.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(
      const ConnectOptions& options, const Cancelled& cancelled);

  // The server's own address, in gRPC's form.
  virtual const std::string& peer() const = 0;

  // kUnavailable, for good, once the connection has broken or the server has
  // frozen. Whatever answers there later may be another plant, or a rig that
  // has been reset.
  virtual absl::Status Condition() = 0;

  // If calls are waiting and none has had a reply since the last time, finds
  // out whether the server is slow or frozen. For one thread only.
  virtual void Probe(const Cancelled& cancelled) = 0;
};

}  // namespace nlq
