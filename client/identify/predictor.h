#pragma once

#include <vector>

#include "client/identify/actuator.h"
#include "client/identify/expansion.h"
#include "client/math/gramian.h"

namespace nlq {

// A plant with hidden states, in the predictor form of its Kalman filter:
//
//   x' = A x + B (y - setpoint, u - trim, terms(y, u)),
//   y  = setpoint + C x + e,
//
// where u is the actuator's output, and the innovation e is white. Lags,
// unmeasured speeds, unknown loads and noisy sensors are all entries of x.
struct Predictor {
  Matrix a, b, c;
  Actuator actuator;
  Terms terms;
  TrustedRange range;
  // Covariances: of e, of what remains of e in the contrast of a pair, and of
  // the first x.
  Matrix innovation, contrast, initial;

  Index order() const { return a.rows(); }
  // What B multiplies, at each row of the data.
  Matrix Inputs(const Description& plant, const Dataset& data) const;
  // Appends states that are always 0, and have no effect.
  void AddStates(Index count);
  Predictor In(const Balancing& coordinates) const;
};

// An episode as a Predictor sees it, with a column of inputs for each time. The
// last has only the outputs.
struct Record {
  Matrix inputs;
  // Half the difference of a pair. It starts from x = 0 and has next to no
  // noise.
  bool contrast = false;
};

// One for each episode or, with `contrasts`, a mean and a contrast for each
// pair.
std::vector<Record> Records(const Description& plant,
                            const Predictor& predictor, const Dataset& data,
                            bool contrasts);

}  // namespace nlq
