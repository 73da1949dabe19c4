#pragma once

#include <vector>

#include "client/math/matrix.h"
#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

// An actuator that nobody measures. An applied action u moves the plant by
// direct u + (1 - direct) h, where h starts at the trim and then becomes
// memory h + (1 - memory) u. A delay of one step has both at 0.
struct Lag {
  double direct = 1;
  double memory = 0;

  bool any() const { return direct < 1; }
};

// The steps seen on a plant, a row each, in physical values. An episode's steps
// are consecutive rows.
struct Dataset {
  Matrix states;
  Matrix actions;     // As requested.
  Matrix excitation;  // The random part of each action.
  Matrix next;
  Matrix costs;            // One column.
  std::vector<int> times;  // From 0 in each episode.
  // The row for the same time in another episode on the same seed, or -1. Twins
  // meet the same noise, so their difference is free of it.
  std::vector<int> twins;
  Matrix starts;  // Independent draws of the starting state.
  Matrix exits;   // The states in which the plant terminated an episode.

  Lag lag;  // As far as the steps show one.

  Index rows() const { return std::ssize(times); }
};

// Recorded episodes. If `paired`, episodes 2j and 2j + 1 share a seed.
struct Experiment {
  RolloutResult episodes;
  int horizon = 0;
  bool paired = false;
  std::vector<double> excitation;  // E x horizon x p, or empty.

  // A row for each step that the episode took, and in States one more.
  Matrix States(int episode) const;
  Matrix Actions(int episode) const;
  Vector Costs(int episode) const;
};

// Adds the experiment's steps, but not its starts. Steps far out on a runaway
// are left out, since they would swamp a least-squares fit.
void AddSteps(const Experiment& experiment, Dataset& data);

// The first state of each episode, once for each seed.
Matrix StartsOf(const Experiment& experiment);

// `actions` as the plant applies them: within its limits.
Matrix Applied(const Description& plant, const Matrix& actions);

// For each row, the applied action that moves its state.
Matrix Effective(const Description& plant, const Dataset& data);

// For each state, its typical distance from the setpoint, which is positive.
Vector StateScale(const Description& plant, const Dataset& data);

// Rows of Dataset in the order that Regression wants: `pairs` rows, then
// their twins, then those that have none.
struct Arrangement {
  std::vector<int> rows;
  Index pairs = 0;
};

// About `max_rows` at most, of the steps from time `first_time` on. A jump
// across a state's whole range, as when an angle wraps, is left out, as is an
// early step far from all later ones.
Arrangement Arrange(const Dataset& data, Index max_rows, int first_time = 0);

// The rows of `matrix` that lie `lag` before each of `rows`.
Matrix Pick(const Matrix& matrix, const std::vector<int>& rows, int lag = 0);

}  // namespace nlq
