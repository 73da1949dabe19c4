// Serves a plant that is written in C++. Implement Episode, or Batch if your
// simulator steps many episodes at once, and call Serve from main.
//
// All values are physical, not deviations from the operating point.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace nlq::sdk {

// All of a plant but its dynamics. Only `states` and `actions` are required.
struct PlantInfo {
  std::string name = {};
  std::vector<std::string> states = {};   // The n names.
  std::vector<std::string> actions = {};  // The p names.
  // Expressions in the states that a policy may use, such as "sin(theta)".
  std::vector<std::string> basis = {};
  int horizon = 0;  // Steps in an episode of the plant's task, if known.
  double dt = 0;    // The sample time, if known.

  // One value a state or action. Empty means zeros.
  std::vector<double> setpoint = {};
  std::vector<double> trim = {};
  // Likewise, where empty means no limit. The server clips actions, and ends an
  // episode whose state leaves its range.
  std::vector<double> action_min = {};
  std::vector<double> action_max = {};
  std::vector<double> state_min = {};
  std::vector<double> state_max = {};

  // Whether an episode is a function of its seed and its actions alone.
  bool replayable = true;
  // How many episodes may run at once; 0 for no limit.
  int max_episodes = 0;
  // Whether Step goes on from the state that it is handed, so that a client may
  // replace the start that Reset drew.
  bool accepts_starts = false;

  // The rest is never sent to clients.

  // The diagonals of Q and R. With them the server computes the cost, on the
  // action as it was requested, and Step's cost is ignored.
  std::vector<double> q = {};
  std::vector<double> r = {};
  // The plant's id is a hash of the program and of this, so put here
  // whatever else defines the plant, such as parameters read from a file.
  std::string definition = {};
  // Keys of a plant file, as YAML, for the server to apply to this plant: such
  // as "delay: 0.1", or its outputs, signals and cost.
  std::string keys = {};
};

struct StepResult {
  double cost = 0;  // For the action and the state before the step.
  bool terminated = false;
};

// One episode. Several may run at once on different threads, each in its own
// object, which is destroyed as soon as the episode ends for any reason.
// An exception fails the episode; its text goes to the server's log only.
class Episode {
 public:
  virtual ~Episode() = default;
  // Writes the n starting states. All randomness should come from `seed`.
  virtual void Reset(uint64_t seed, std::span<double> state) = 0;
  // Replaces `state` with the next one. The action is finite, and clipped.
  virtual StepResult Step(std::span<const double> action,
                          std::span<double> state) = 0;
};

// The same for E episodes in lockstep. State i of episode e is
// states[e * n + i], and actions are laid out likewise. An exception fails all.
class Batch {
 public:
  virtual ~Batch() = default;
  virtual void Reset(std::span<const uint64_t> seeds,
                     std::span<double> states) = 0;
  // An episode that has ended comes with `terminated` already set and the trim
  // for its action, and whatever is written for it is ignored.
  virtual void Step(std::span<const double> actions, std::span<double> states,
                    std::span<StepResult> results) = 0;
};

// Called for each episode or batch, possibly from several threads at once.
using MakeEpisode = std::function<std::unique_ptr<Episode>()>;
using MakeBatch = std::function<std::unique_ptr<Batch>()>;

// Reads a server's flags, such as --listen, serves the plant until SIGINT or
// SIGTERM, and returns the exit status.
int Serve(int argc, const char* const* argv, const PlantInfo& info,
          const MakeEpisode& make);
int Serve(int argc, const char* const* argv, const PlantInfo& info,
          const MakeBatch& make);

}  // namespace nlq::sdk
