#pragma once

#include <memory>
#include <string>

#include "common/plant.h"

namespace nlq {

struct ServerOptions {
  // HOST:PORT, where port 0 picks a free one, or unix:PATH.
  std::string listen = "127.0.0.1:50051";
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
