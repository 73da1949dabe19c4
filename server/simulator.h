// Bare dynamics: all that a kind of plant has to supply. SimulatedPlant adds
// starts, actuators, signals, sensors, costs and endings, once for every kind.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/plant.h"

namespace nlq {

struct PlantSpec;

// What a simulation reports, at its start and after each step.
struct Outcome {
  struct End {
    int episode;
    Ending ending;
  };

  Tiles states;  // True states. The caller may add noise between steps.
  Tiles costs;   // Of the step. Read only if the plant has no cost of its own.
  // Episodes that the simulator has just ended. The caller empties it.
  std::vector<End> ends;
  std::string failure;  // For clients to read, when an episode has failed.
};

// A batch of episodes in a simulator. Destroying it abandons them.
class Simulation {
 public:
  virtual ~Simulation() = default;

  // Steps the episodes that `endings` shows as running, and updates the
  // Outcome. `actions` is an Actuation's drive: finite, and within limits.
  virtual absl::Status Advance(const Tiles& actions,
                               std::span<const Ending> endings) = 0;

  // Called at once when some episodes have ended while others go on.
  virtual void Release(std::span<const Ending> /*endings*/) {}
};

struct SimulationStart {
  std::span<const uint64_t> seeds;  // Valid only during the call.
  int horizon = 0;
  // Whether the Outcome's states already hold the starts. If not, the simulator
  // draws its own.
  bool placed = false;
  // These outlive the simulation. The rows are kept at the step to be taken.
  const Cancelled& cancelled;
  const Tiles& exogenous;
};

// Safe to call from several threads.
class Simulator {
 public:
  virtual ~Simulator() = default;

  // `outcome` comes sized, and outlives the simulation.
  virtual absl::StatusOr<std::unique_ptr<Simulation>> Start(
      const SimulationStart& start, Outcome& outcome) = 0;

  // For a simulator that runs on tiles in this process: what a step of one tile
  // takes, as Tape::Work. Its rollouts run a tile at a time, on all cores. Any
  // other simulator gets one large batch, to spread as it likes.
  virtual std::optional<size_t> TileWork() const { return std::nullopt; }

  // For a simulator in other processes, which can close the loop there.
  virtual bool RollsOut() const { return false; }
  // Gives nothing if that fails. Every call has the same plant.
  virtual absl::StatusOr<std::optional<RolloutResult>> Rollout(
      const PlantSpec& /*spec*/, const Description& /*published*/,
      const RolloutRequest& /*request*/, const Cancelled& /*cancelled*/) {
    return std::nullopt;
  }
};

}  // namespace nlq
