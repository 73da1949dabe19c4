#pragma once

#include <memory>

#include "common/episodes.h"
#include "server/fmu/instance.h"

namespace nlq {

// Integrates model-exchange FMUs with CVODE's BDF method, and handles their
// events. Each new input is a jump, after which the method starts afresh, so
// one solver serves all of a worker's episodes in turn.
class FmuSolver {
 public:
  // What an episode keeps between calls.
  struct Clock {
    double time = 0;
    double next_event = 0;  // Infinite if there is none.
  };

  FmuSolver();
  ~FmuSolver();

  // For an instance in event mode, as it is after initialisation: settles it,
  // and goes on to continuous time. Each gives kRunning unless the episode
  // ends.
  static absl::StatusOr<Ending> Settle(FmuInstance& instance, Clock& clock);
  absl::StatusOr<Ending> Advance(FmuInstance& instance, Clock& clock,
                                 double end);

 private:
  class Cvode;
  std::unique_ptr<Cvode> cvode_;  // Made at first use, when its size is known.
};

}  // namespace nlq
