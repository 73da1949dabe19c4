#include "server/workers/worker_simulator.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/workers/plant_bytes.h"
#include "server/workers/worker.h"
#include "server/workers/worker_rollout.h"
#include "server/workers/worker_simulation.h"

namespace nlq {
namespace {

std::vector<WorkerShare> Links(std::vector<WorkerPool::Share>& shares) {
  std::vector<WorkerShare> links;
  for (auto& [worker, episodes] : shares) {
    links.push_back({std::move(worker), episodes});
  }
  return links;
}

class WorkerSimulator final : public Simulator {
 public:
  WorkerSimulator(std::unique_ptr<WorkerPool> pool, Wiring wiring)
      : pool_(std::move(pool)), wiring_(std::move(wiring)) {}

  absl::StatusOr<std::unique_ptr<Simulation>> Start(
      const SimulationStart& start, Outcome& outcome) override {
    NLQ_ASSIGN_OR_RETURN(
        auto shares, pool_->Assign(outcome.states.episodes(), start.cancelled));
    return StartWorkerSimulation(wiring_, pool_->options(), next_batch_++,
                                 Links(shares), start, outcome);
  }

  bool RollsOut() const override { return pool_->runs_rollouts(); }

  absl::StatusOr<std::optional<RolloutResult>> Rollout(
      const PlantSpec& spec, const Description& published,
      const RolloutRequest& request, const Cancelled& cancelled) override {
    std::call_once(serialised_, [&] {
      plant_ = {{FrameKind::kPlant}, Serialise({spec, wiring_})};
    });
    NLQ_ASSIGN_OR_RETURN(auto shares,
                         pool_->Assign(request.start.episodes(), cancelled));
    for (const auto& share : shares) share.worker->PostOnce(plant_);
    return RollOutInWorkers(published, request, pool_->options(), next_batch_++,
                            Links(shares), cancelled);
  }

 private:
  const std::unique_ptr<WorkerPool> pool_;
  const Wiring wiring_;
  std::atomic<uint32_t> next_batch_ = 0;
  std::once_flag serialised_;
  Frame plant_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> MakeWorkerSimulator(
    std::unique_ptr<WorkerPool> pool, Wiring wiring, Description& plant) {
  int workers = pool->options().workers;
  if (plant.max_episodes > 0 && plant.max_episodes < workers) {
    workers = plant.max_episodes;
    spdlog::warn("--workers is lowered to the plant's max_episodes, {}",
                 workers);
  }
  NLQ_RETURN_IF_ERROR(pool->GrowTo(workers));
  if (const int room = workers * pool->episodes_per_process(); room > 0) {
    plant.max_episodes =
        plant.max_episodes > 0 ? std::min(plant.max_episodes, room) : room;
  }
  return std::make_unique<WorkerSimulator>(std::move(pool), std::move(wiring));
}

}  // namespace nlq
