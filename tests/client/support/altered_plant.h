// Plants that do what a plant file can't express.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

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

}  // namespace nlq::testing
