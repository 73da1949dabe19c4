// What lies between a requested action and the dynamics: its limits, then its
// rate limit, then its dead time.
#pragma once

#include <cmath>
#include <vector>

#include "common/compute/graph.h"
#include "common/description.h"

namespace nlq {

struct ActuatorLimits {
  double largest_move = HUGE_VAL;  // In one step.
  int whole_delay = 0;             // In steps, as is the rest of it.
  double part_delay = 0;           // Less than 1.
};

// A share of a step, over which the same actions act.
struct Stretch {
  double begin;
  double end;
  std::vector<int> rows;  // Of Actuation::drive, one for each action.
};

// A step, cut wherever a dead time runs out.
std::vector<Stretch> Stretches(const std::vector<ActuatorLimits>& actuators);

// The row of Actuation::drive that has action i at the end of the step.
int LateRow(const std::vector<ActuatorLimits>& actuators, int i);

// One step of the actuators. Their history is the rows of an input bank.
struct Actuation {
  Actuation(Graph& graph, const Description& plant,
            const std::vector<ActuatorLimits>& actuators,
            const Nodes& requested, int history_bank);

  // The value that `node` had a step before, and `first` at the first step.
  Node Remember(Graph& graph, Node node, double first);

  int bank;
  // What acts as the step begins, for each action. Then what takes over within
  // it, for each action whose dead time has a part of a step.
  Nodes drive;
  Nodes next_history;
  std::vector<double> first_history;
};

// The trim within the limits: what acts until an action arrives.
std::vector<double> RestingActions(const Description& plant);

}  // namespace nlq
