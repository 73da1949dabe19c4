#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/flags.h"
#include "common/plant.h"
#include "common/rpc/remote_plant.h"

namespace nlq {

// The arguments of every command that talks to a server.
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

  absl::StatusOr<ConnectOptions> Options() const;
  absl::StatusOr<std::unique_ptr<Plant>> Connect() const;

 private:
  ConnectOptions options_{.retry_seconds = 30, .frozen_seconds = 10};
  bool tls_ = false;
  TlsFiles tls_files_;
  std::string token_file_;
  std::string via_;
};

}  // namespace nlq
