// Plants that do what a plant file can't express, and a way to learn them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/learn/method.h"
#include "client/learn/options.h"
#include "common/plant.h"

namespace nlq::testing {

using Values = std::span<const double>;

inline const std::string kCart = R"(
states: [x, v]
actions: [u]
horizon: 40
initial_state: {box: 1}
Q: 1
R: 0.1
dt: 0.15
derivatives: [v, u - 0.2*v*abs(v)]
)";

struct Alterations {
  int hidden_states = 0;  // The last ones aren't reported.
  // Replaces the cost, given the whole state and the action.
  std::function<double(Values x, Values u)> cost;
  // Terminates an episode, with no published limit.
  std::function<bool(Values x)> terminates;
  std::vector<double> start;  // If not empty, of every episode.
  int time_limit = 0;         // Truncates episodes.
  bool float32 = false;
  bool publishes_horizon = true;
  // Sees the state and the action of each step. From several threads.
  std::function<void(Values x, Values u)> watch;
};

// Has Step alone, and no chosen starts.
std::unique_ptr<Plant> Alter(const std::string& yaml, Alterations alterations);

// The text of examples/plants/NAME.yaml.
std::string ExampleText(const std::string& name);

// Expects `from` to be there.
std::string Replaced(const std::string& text, const char* from, const char* to);

struct Learned {
  absl::Status status;
  Progress progress;
  int64_t steps = 0;
  Policy fit_alone;  // The best before the plant's slopes corrected it.

  const Policy& policy() const { return progress.best.value(); }
  std::string notes() const;
};

// Runs the guided method and the closing assessment. With `reload`, each
// iteration is made by a new method from the last one's saved state.
Learned LearnGuided(Plant& plant, const LearnOptions& options = {},
                    bool reload = false);

// The same, and expects the run to succeed.
Learned Succeeds(Plant& plant, const LearnOptions& options = {});

// Over fixed episodes. Infinite if any ends early.
double MeanCost(Plant& plant, const Policy& policy, int horizon, int episodes);

// The share of its cost above `constant` that a direct search on the plant
// takes off the learned policy.
double GapToSearch(Plant& plant, const Learned& learned, double constant = 0,
                   int episodes = 1024);

}  // namespace nlq::testing
