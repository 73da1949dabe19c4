#pragma once

#include <string>
#include <vector>

#include "server/portable_tape.h"

namespace nlq {

// How a plant's states and actions connect to a simulator's variables.
struct Wiring {
  // What a worker reports and what it is sent, in order, by the simulator's
  // names.
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;

  PortableTape states;  // From the outputs.
  // For each state, the output that it is, or "" if it is an expression.
  std::vector<std::string> state_outputs;
  // For each input, the action that drives it. Any further entries are the late
  // rows of an Actuation's drive.
  std::vector<int> input_actions;

  // From the exogenous rows to more numbers for a worker. It gets all of them
  // as an episode starts, and the first few after the actions of each step.
  PortableTape feeds;
  int start_feeds = 0;
  int step_feeds = 0;
};

}  // namespace nlq
