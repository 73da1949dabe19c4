#pragma once

#include "client/identify/model.h"
#include "common/policy.h"

namespace nlq {

// A closed loop about the operating point: s' = A s, at a cost of s'Ws a step,
// where s is the model's state less its origin, then the controller's memory.
struct LinearLoop {
  Matrix a, weights;

  // P, where s'Ps is the cost of the next `steps`. A loop that grows is
  // discounted until it doesn't.
  Matrix CostToGo(double steps) const;
};

LinearLoop Linearise(const Model& model, const Policy& policy);

}  // namespace nlq
