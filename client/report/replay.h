#pragma once

#include "client/identify/model.h"
#include "client/learn/method.h"

namespace nlq {

// Recorded episodes beside what a model makes of them. Each matrix has a row
// for each step, one episode after another, and a column for each output.
struct Replay {
  Index first_steps = 0;  // Of the first episode.
  Matrix measured;        // Less the setpoint.
  // The same of the closed loop on the model, from the same start, with the
  // same references and measured disturbances, and no other noise.
  Matrix simulated;
  Eigen::ArrayX<bool> given;  // Which outputs those are.
  Matrix residuals;           // Of predicting one step ahead.
};

Replay ReplayOn(const Model& model, const Recording& recording);

}  // namespace nlq
