// A plant ends an episode with one word, whether it crashed or reached its
// goal. Here the costs tell the two apart, and give each a price.
#pragma once

#include <vector>

#include "client/identify/dataset.h"

namespace nlq {

struct Endings {
  static Endings Find(const Description& plant, const Dataset& data);

  // Whether an episode that the plant ended, at this cost for the last step and
  // at these outputs, reached a goal.
  bool IsArrival(const Description& plant, double last_cost,
                 const Vector& outputs) const;

  // The rows of the data by what followed them.
  std::vector<int> went_on;
  std::vector<int> losses;
  std::vector<int> arrivals;

  // Nearly all steps that went on cost between these.
  double cheap = 0;
  double dear = 0;
  // Whether every step costs something, wherever it is taken.
  bool time_costs = false;

  // The mean cost of the last step.
  double last_cost_of_loss = 0;
  double last_cost_of_arrival = 0;

  // The charge for each step that a lost episode misses, so that crashing never
  // pays. Where steps earn a reward, missing it is the charge.
  double Forfeit() const { return std::max(0.0, dear); }
};

// Whether these steps' costs are a constant or a quadratic in the actions.
bool CostIgnoresOutputs(const Matrix& actions, const Vector& costs);

}  // namespace nlq
