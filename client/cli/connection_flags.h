#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/private_server.h"
#include "common/flags.h"
#include "common/plant.h"
#include "common/rpc/remote_plant.h"

namespace nlq {

// The arguments of every command that talks to a server. A plant file in place
// of an address gets a server of its own, which lasts as long as this object.
class ConnectionFlags {
 public:
  // Declares ADDRESS and how to reach it.
  void Declare(Flags flags);
  // The same, without what only matters once episodes are running.
  void DeclareAccess(Flags flags);
  // Declares --via, for a command that runs whole episodes.
  void DeclareVia(Flags flags);

  // ADDRESS and the flags that it takes to reach it the same way again. They
  // name files, and never hold a secret.
  std::vector<std::string> Words() const;

  // Both start the server of a plant file, unless it is running.
  absl::StatusOr<ConnectOptions> Options() const;
  absl::StatusOr<std::unique_ptr<Plant>> Connect() const;

 private:
  bool UsesTls() const;
  // The flags that are passed on to the server of a plant file.
  std::vector<std::string> ServerFlags() const;
  // Points `options` at that server.
  absl::Status ServePlantFile(ConnectOptions& options) const;

  ConnectOptions options_{.retry_seconds = 30, .frozen_seconds = 10};
  bool tls_ = false;
  TlsFiles tls_files_;
  std::string token_file_;
  std::string via_;
  std::string overrides_;
  std::optional<int> workers_;
  std::optional<double> worker_seconds_;
  mutable std::shared_ptr<PrivateServer> server_;
};

}  // namespace nlq
