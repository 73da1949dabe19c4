#pragma once

#include <string>
#include <vector>

#include "common/compute/tape.h"

namespace nlq {

// How a plant's states and actions connect to a simulator's variables.
struct Wiring {
  // What a worker reports and what it is sent, in order, by the simulator's
  // names.
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;

  Tape states;  // From the outputs.
  // For each state, the output that it is, or "" if it is an expression.
  std::vector<std::string> state_outputs;
  std::vector<int> input_actions;  // For each input, the action that drives it.
};

}  // namespace nlq
