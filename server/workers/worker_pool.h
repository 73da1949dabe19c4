#pragma once

#include <memory>
#include <string>

#include "common/status.h"
#include "server/workers/launch.h"
#include "server/workers/options.h"

namespace nlq {

// Keeps worker processes running, and replaces those that crash, hang or leak.
class WorkerPool {
 public:
  // Returns once a first worker has loaded the plant, or with its refusal.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Launch(
      WorkerLaunch launch, const WorkerOptions& options);

  // What that worker said of the plant.
  const std::string& greeting() const;
};

}  // namespace nlq
