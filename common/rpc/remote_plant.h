#pragma once

#include <memory>
#include <string>

#include "common/plant.h"

namespace nlq {

struct ConnectOptions {
  std::string address;  // Any gRPC target.
  // Whether Rollout may use the server's own, rather than Step.
  bool use_rollout = true;
  // How long to wait for a server that is starting.
  double wait_seconds = 3;
};

// The plant behind a server. What the server sends is checked before it is
// passed on. Errors: kUnavailable if the server can't be reached or is lost,
// kAborted if it now serves another plant.
absl::StatusOr<std::unique_ptr<Plant>> Connect(const ConnectOptions& options);

}  // namespace nlq
