// The worker's side of frames.h, for a worker that is written in C++.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/episodes.h"

namespace nlq {

// One episode. It is destroyed as soon as it has ended, for whatever reason.
class WorkerEpisode {
 public:
  virtual ~WorkerEpisode() = default;
  // Gives kRunning or kTerminated. An error fails the episode, and clients read
  // its message: whatever else the simulator says belongs on standard error.
  virtual absl::StatusOr<Ending> Step(std::span<const double> inputs,
                                      std::span<double> outputs) = 0;
};

// Used from one thread. Inputs and outputs are those of the plant's Wiring.
class WorkerModel {
 public:
  virtual ~WorkerModel() = default;
  // `start` holds the feeds, and then the plant's n states unless the simulator
  // chooses its start. An error fails the episode, as in Step.
  virtual absl::StatusOr<std::unique_ptr<WorkerEpisode>> Start(
      uint64_t seed, std::span<const double> start,
      std::span<double> outputs) = 0;
  // Whether this process should be given no more episodes, and be replaced.
  virtual bool Spent() const { return false; }
};

// An error refuses the plant file, with that message.
using ModelLoader = std::function<absl::StatusOr<std::unique_ptr<WorkerModel>>(
    const std::string& configuration)>;

// Answers the server until it hangs up, and returns the exit status.
int RunWorker(const ModelLoader& load);

}  // namespace nlq
