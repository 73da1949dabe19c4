#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "common/plant.h"
#include "server/episode_rules.h"
#include "server/episode_slots.h"
#include "server/simulator.h"

namespace nlq {

// The work that a plant has done. A batch adds its share when it is destroyed.
struct Served {
  std::atomic<int64_t> steps = 0;  // Plant steps: transitions and starts.
  std::atomic<int64_t> episodes = 0;
};

// Applies a plant's rules to one simulation.
class SimulatedBatch final : public Batch {
 public:
  SimulatedBatch(const EpisodeRules& rules, const StartRequest& request,
                 EpisodeSlots::Lease lease, Cancelled cancelled,
                 Served& served);
  ~SimulatedBatch() override;

  absl::Status Begin(Simulator& simulator, const StartRequest& request);

  const Observation& observation() const override { return seen_; }
  absl::Status Step(const Tiles& actions) override;

 private:
  // Bit l of a mask stands for lane l of a tile.
  struct TileState {
    LaneKeys keys;
    uint32_t present = 0;
    uint32_t running = 0;
    uint32_t stepped = 0;  // Running when this step began.
  };

  void Prepare(int tile, const Tiles& actions);
  void Observe();
  void Report(int tile);
  void Judge(int tile);
  void End(int episode, Ending ending);
  void EndLanes(int tile, uint32_t lanes, Ending ending);

  const EpisodeRules& rules_;
  const int horizon_;
  Cancelled cancelled_;
  Served& served_;
  int64_t plant_steps_ = 0;
  int released_at_ = 0;  // How many ran when the simulation was last told.
  std::vector<TileState> tiles_;
  Tiles applied_;
  Tiles exogenous_;
  Tiles history_;
  Tiles next_history_;
  Observation seen_;
  Outcome outcome_;
  EpisodeSlots::Lease lease_;
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace nlq
