// Writes a fitted model as a plant file.
#pragma once

#include <string>

#include "client/identify/model.h"

namespace nlq {

// With the cost, the noise and the starts that were learned.
std::string FormatModelFile(const Model& model, int horizon);

// For a model that has only dynamics and a size of noise. The file takes its
// operating point and horizon from `served`, starts like the rows of `states`,
// and weighs each output, then each action, by `weights`.
std::string FormatDynamicsFile(const Model& model, const Description& served,
                               const Matrix& states, const Vector& weights);

}  // namespace nlq
