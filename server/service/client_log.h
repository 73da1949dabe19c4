// What the server's log says of clients.
#pragma once

#include <grpcpp/server_context.h>

#include <map>
#include <mutex>
#include <string>

#include "common/rpc/watchdog.h"
#include "common/status.h"

namespace nlq {

// The reply that ends a call. An error gets a line in the log.
grpc::Status Conclude(const grpc::ServerContextBase& context,
                      const absl::Status& status);
// The same, from outside the call's handler.
void Abort(grpc::ServerContextBase& context, const absl::Status& error);

struct Work {
  int64_t episodes = 0;
  int64_t plant_steps = 0;
};

// Sums each connection's calls, since there may be thousands a second, and logs
// the sum once the client pauses, or every minute.
class WorkLog {
 public:
  WorkLog() = default;
  ~WorkLog();

  void Add(const grpc::ServerContextBase& context, const Work& work);

 private:
  struct Account {
    Work work;
    int64_t calls = 0;
    int seconds = 0;
    bool active = false;  // In the latest second.
  };

  void Write(bool all);

  std::mutex mutex_;
  std::map<std::string, Account> accounts_;
  Watchdog watchdog_{std::chrono::seconds(1)};
  Watchdog::Watch watch_{watchdog_, [this] { Write(/*all=*/false); }};
};

}  // namespace nlq
