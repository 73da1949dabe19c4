#pragma once

#include <map>
#include <memory>

#include "server/workers/frames.h"
#include "server/workers/worker_loop.h"

namespace nlq {

class Plant;

// The rollouts that a worker runs by itself, with the ClosedLoop and the
// SimulatedPlant that the server would use.
class ModelRollouts {
 public:
  // With the body of kPlant.
  ModelRollouts(WorkerModel& model, const std::string& plant);
  ~ModelRollouts();

  // Answers kRollout or kResume.
  Frame Advance(const Frame& request);
  void Stop(uint32_t batch);

 private:
  struct Rollout;

  absl::Status Begin(const std::string& request, Rollout& rollout);

  WorkerModel& model_;
  std::unique_ptr<Plant> plant_;
  std::map<uint32_t, std::unique_ptr<Rollout>> rollouts_;
};

}  // namespace nlq
