#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/clock.h"
#include "common/rpc/connection.h"
#include "common/rpc/watchdog.h"

namespace nlq {

// A connection to each live server behind an address. Round robin only finds
// them: left to place calls, it would queue them at a busy or a frozen replica
// while another stood idle.
class Replicas {
 public:
  // Counts as a call on its replica until it is destroyed.
  using Lease = std::shared_ptr<Connection>;

  explicit Replicas(ConnectOptions options) : options_(std::move(options)) {}
  ~Replicas() { closing_ = true; }

  // Waits for a first server, and from then on looks after the set.
  absl::Status Open();

  const Description& description() const { return *description_; }
  int count() const;
  // Whether a call that failed for no fault of its own may be made again.
  bool MayRetry() const {
    return options_.retry_seconds > 0 && description_->replayable;
  }

  // The replica with the fewest calls, or if `alone` one with none. Waits for
  // one, as the options allow.
  absl::StatusOr<Lease> Take(bool alone, const Cancelled& cancelled);
  // Drops the replicas that are lost. An error is the end of all calls.
  absl::Status Review();

 private:
  struct Replica {
    std::shared_ptr<Connection> connection;
    int calls = 0;
  };

  absl::Status Survey();
  absl::Status Adopt(const ConnectOptions& options);
  void Tend();
  void DropLost();
  std::vector<std::shared_ptr<Connection>> Connections() const;

  const ConnectOptions options_;
  std::optional<Description> description_;  // Of the first server.
  std::atomic<bool> closing_ = false;
  const Cancelled is_closing_ = [this] { return closing_.load(); };

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::shared_ptr<Replica>> replicas_;
  std::string latest_loss_;
  std::string obstacle_;  // Why the latest survey failed, after a colon.
  Clock::time_point lost_at_;
  absl::Status failure_;

  Watchdog caretaker_{std::chrono::milliseconds(200)};
  int rounds_ = 0;
  std::optional<Watchdog::Watch> tending_;
};

}  // namespace nlq
