#pragma once

#include <memory>
#include <string>

#include "common/plant.h"
#include "common/rpc/secrets.h"

namespace nlq {

struct ServerOptions {
  // HOST:PORT, where port 0 picks a free one, or unix:PATH.
  std::string listen = "127.0.0.1:50051";
  // A second address, with health checks alone and no TLS; "" for none.
  std::string health_listen;

  TlsFiles tls;            // With an authority, clients need certificates.
  std::string token_file;  // Or $NLQ_TOKEN, if that is set.
  // Whether anyone beyond this machine may drive the plant.
  bool insecure = false;

  int max_streams = 512;  // Step streams and Rollouts at once.
  // Half for messages in transit, and half for the calls' work.
  int max_memory_mib = 2048;
  double idle_seconds = 300;  // After which a silent stream is closed.
};

// Serves a plant, with gRPC's health and reflection services, until destroyed.
// Calls under way then get a moment to finish.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      Plant& plant, const ServerOptions& options);

  virtual ~Server() = default;
  // With the port that was bound.
  virtual const std::string& address() const = 0;
};

}  // namespace nlq
