#pragma once

#include <vector>

#include "client/identify/innovations.h"

namespace nlq {

// Half the gradient of a predictor's deviance, in each of its matrices.
struct DevianceSlopes {
  // By the adjoint of the filter, which has been run to give `found`.
  DevianceSlopes(const Predictor& predictor, const std::vector<Record>& records,
                 const Innovations& found);

  Matrix a, b, c;
};

}  // namespace nlq
