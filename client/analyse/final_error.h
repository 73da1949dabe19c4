#pragma once

#include <vector>

#include "client/identify/model.h"

namespace nlq {

// How far an output ends its episodes from where the cost wants it: at its
// setpoint, or at a reference that it follows.
struct FinalError {
  int output = 0;
  double typical = 0;  // The median.
  double worst = 0;
  bool unregulated = false;  // Whether it ends about as far off as it starts.
};

// Takes the outputs less the setpoint to each one's error. The row is 0 for a
// reference, and for an output that the cost doesn't see.
Matrix ErrorMap(const Model& model);

// From a row of `first` and of `last` outputs for each episode. With a `model`,
// only for the outputs that the cost sees.
std::vector<FinalError> MeasureFinalErrors(const Description& plant,
                                           const Model* model,
                                           const Matrix& first,
                                           const Matrix& last);

}  // namespace nlq
