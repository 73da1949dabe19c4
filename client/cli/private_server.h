#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "common/status.h"

namespace nlq {

// An nlq-server that only this process can use, and that never outlives it.
class PrivateServer {
 public:
  // Runs the nlq-server that lies beside this program, and waits until it
  // listens. Call it from the main thread, whose end the kernel reports.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(
      const std::string& plant_file, const std::vector<std::string>& flags);

  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer();

  const std::string& address() const { return address_; }
  const std::string& token() const { return token_; }

 private:
  PrivateServer();

  absl::Status Spawn(std::vector<std::string> command);
  absl::Status AwaitListening();
  // Waits for it to exit, and returns its status as waitpid gives it.
  int Reap();

  std::string address_;
  std::string token_;
  pid_t pid_ = 0;
  int output_ = -1;  // Its standard output, which ends when it does.
};

}  // namespace nlq
