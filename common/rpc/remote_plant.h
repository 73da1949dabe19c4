#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/plant.h"
#include "common/rpc/secrets.h"

namespace nlq {

struct ConnectOptions {
  std::string address;  // Any gRPC target.
  // Whether Rollout may use the server's own, rather than Step.
  bool use_rollout = true;

  // Without an authority, the system's are trusted.
  std::optional<TlsKeys> tls;
  std::string tls_name;  // In the server's certificate, if not the host's.
  std::string token;
  // Whether the token may leave this machine without TLS.
  bool insecure = false;

  // How long to wait for a server that is starting.
  double wait_seconds = 5;
  // How long to wait once every replica is lost. With 0, nothing is retried.
  double retry_seconds = 0;
  // A server that ignores a health check for this long is frozen. 0: never ask.
  double frozen_seconds = 0;
  // Told of replicas that come and go, from any thread.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
};

// The plant behind a server, or behind replicas that all describe the same one.
// What a server sends is checked before it is passed on. Only whole Rollouts
// are retried, and only if the plant replays.
//
// Errors: kUnavailable if the server can't be reached, or is lost or frozen;
// kAborted if it now serves another plant. Every later call then fails too.
absl::StatusOr<std::unique_ptr<Plant>> Connect(const ConnectOptions& options);

}  // namespace nlq
