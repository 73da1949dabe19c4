#pragma once

#include "client/identify/predictor.h"

namespace nlq {

// A fit to errors one step ahead leaves to the filter what the model's form
// lacks, and may then simulate badly. This fits the free run instead, with more
// terms if `nonlinear`, and keeps only gains that noise can't explain. Data
// from a closed loop would bias it.
Predictor RefineBySimulation(const Description& plant, const Dataset& data,
                             Predictor predictor, bool nonlinear);

}  // namespace nlq
