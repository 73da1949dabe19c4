#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "common/status.h"

namespace nlq {

// How often a wait for a worker looks up to see whether it should go on.
inline constexpr auto kWorkerTick = std::chrono::milliseconds(100);

// A child process that can't outlive the server, even one that is killed; nor
// can the children that it starts.
class Process {
 public:
  // Its standard output and error go to `output`, by default our standard
  // error.
  static absl::StatusOr<std::unique_ptr<Process>> Spawn(
      const std::vector<std::string>& command, int output = 2);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  // To the child's kWorkerSocket. Reads and writes time out after a tick.
  int socket() const { return socket_; }

  bool HasExited() const;
  size_t ResidentBytes() const;

  // Hangs up, then sends SIGTERM and at last SIGKILL, with time to put things
  // in order after each. Says how the child ended, as in "exited with status
  // 1".
  std::string End();

 private:
  Process() = default;
  void AwaitExit(std::chrono::milliseconds most) const;

  pid_t pid_ = 0;
  pid_t guard_ = 0;  // Leads the process group, and ends it if we vanish.
  int socket_ = -1;
  int lifeline_ = -1;  // The guard acts when this is closed.
};

}  // namespace nlq
