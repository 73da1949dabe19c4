#pragma once

#include <memory>

#include "common/plant.h"
#include "server/episode_rules.h"
#include "server/episode_slots.h"
#include "server/plant_spec.h"
#include "server/simulated_batch.h"
#include "server/simulator.h"

namespace nlq {

// A simulator under a plant's rules: what a server serves.
class SimulatedPlant final : public Plant {
 public:
  // The spec's description must be complete.
  SimulatedPlant(PlantSpec spec, std::unique_ptr<Simulator> simulator);

  const Description& description() const override { return rules_.published; }
  size_t HiddenValues(bool in_rollout) const override;
  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override;
  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override;

  const Served& served() const { return served_; }

 private:
  bool RollsOutByTile() const {
    return simulator_->TileWork() && description().max_episodes == 0;
  }
  absl::StatusOr<RolloutResult> RollOutByTile(const RolloutRequest& request,
                                              const Cancelled& cancelled);
  absl::StatusOr<RolloutResult> RollOutInSimulator(const RolloutRequest& batch,
                                                   const Cancelled& cancelled);

  EpisodeRules rules_;
  std::unique_ptr<Simulator> simulator_;
  EpisodeSlots slots_;
  Served served_;
};

}  // namespace nlq
