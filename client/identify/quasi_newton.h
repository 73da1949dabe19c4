#pragma once

#include <vector>

#include "client/identify/innovations.h"

namespace nlq {

// Lowers the deviance by a few steps of L-BFGS, with no pole above `fastest`.
// The work grows only in proportion to the number of parameters, where that of
// Gauss-Newton grows with its cube. `found` is the predictor's run.
Predictor QuasiNewton(const Predictor& predictor,
                      const std::vector<Record>& records,
                      const Innovations& found, double fastest);

}  // namespace nlq
