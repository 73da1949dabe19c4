#pragma once

#include <vector>

#include "client/identify/dataset.h"
#include "client/math/matrix.h"

namespace nlq {

// Noisy sensors bias least squares, however much data there is. A step's past
// and its excitation predict its state and action, but not that step's sensor
// error, so a fit to what they predict is free of the bias.
//
// Returns orthonormal columns that span those predictors, and any `more`, for
// `rows`, none of which may begin an episode.
Matrix Instruments(const Description& plant, const Dataset& data,
                   const std::vector<int>& rows, const Matrix& more);

// For each of `rows`, the sum of `values` over it and the next few steps of its
// episode. A state's changes add up over them, while its sensor's errors
// cancel.
Matrix WindowSums(const Dataset& data, const std::vector<int>& rows,
                  const Matrix& values);

// The part of each of `columns` that the instruments predict.
Matrix Predicted(const Matrix& instruments, const Matrix& columns);

}  // namespace nlq
