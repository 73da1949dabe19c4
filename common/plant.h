// The one interface to a plant: a server exposes it, the gRPC client implements
// it, and learning code sees nothing else.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/compute/tiles.h"
#include "common/description.h"
#include "common/episodes.h"
#include "common/status.h"

namespace nlq {

// Polled during long work, from any thread. True makes it end with kCancelled.
using Cancelled = std::function<bool()>;
inline bool NeverCancelled() { return false; }

// A batch's episodes as they stand. One that ended before the latest step keeps
// its last state, and its cost is 0.
struct Observation {
  Observation(int n, int episodes)
      : states(n, episodes),
        costs(1, episodes),
        endings(episodes, Ending::kRunning),
        steps(episodes),
        running(episodes) {}

  Tiles states;
  Tiles costs;  // Of the latest step.
  std::vector<Ending> endings;
  std::vector<int> steps;  // Set when an episode ends; `time` until then.
  int time = 0;            // Steps that the batch has taken.
  int running;
  std::string failure;  // Why an episode failed, if one did.
};

// Episodes in lockstep. Destroying a batch abandons them.
class Batch {
 public:
  virtual ~Batch() = default;
  virtual const Observation& observation() const = 0;
  // `actions` has p rows. Those of episodes that have ended are ignored.
  virtual absl::Status Step(const Tiles& actions) = 0;
};

// Safe to call from several threads. Requests must have passed Validate.
class Plant {
 public:
  virtual ~Plant() = default;
  virtual const Description& description() const = 0;
  // How many servers now stand behind it. Each has max_episodes to itself.
  virtual int replicas() const { return 1; }
  // How many numbers an episode holds here that the description doesn't show,
  // in a batch or in a rollout.
  virtual size_t HiddenValues(bool /*in_rollout*/) const { return 0; }

  // The batch must not outlive the plant, nor what `cancelled` refers to.
  virtual absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) = 0;

  // By default, the closed loop over Start and Step.
  virtual absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                                const Cancelled& cancelled);
};

}  // namespace nlq
