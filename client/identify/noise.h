#pragma once

#include "client/identify/dataset.h"
#include "client/math/matrix.h"

namespace nlq {

// Gaussian noise that accounts for a model's residuals.
struct Noise {
  Matrix process;  // n x r: times r standard normals, it is added to the state.
  Vector sensor;   // The standard deviation of each reported state's error.
  bool strong = false;  // Whether it is random, and more than a trace.
  bool blurs = false;   // Whether any is large enough to mislead a plain fit.
  // For each state, how large a steady push could hide in the residuals.
  Vector drift_doubt;
};

// `a` is the model's tangent. A sensor's error shows as one residual that the
// next takes back, which process noise never does.
Noise FitNoise(const Dataset& data, const Matrix& residuals, const Matrix& a);

}  // namespace nlq
