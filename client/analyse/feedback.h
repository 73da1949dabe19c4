// A model and a policy as linear systems about the setpoint, limits aside.
#pragma once

#include "client/analyse/state_space.h"
#include "client/identify/model.h"
#include "common/policy.h"

namespace nlq {

// From the actions to the outputs.
StateSpace LinearPlant(const Model& model);

// Its inputs are the outputs of the plant, then a signal that is added to each
// row of the gains' product and of the memory's update. Its outputs are the
// actions, then what those two matrices multiply. The extra signals give the
// gradient of any closed-loop response in the policy's entries.
StateSpace LinearController(const Model& model, const Policy& policy);

// The closed loop. Its inputs are a load on each action, an offset to each
// measurement, and the controller's extra inputs. Its outputs are the actions
// with their loads, then the controller's extra outputs, which begin with the
// measurements. So it begins with the sensitivity at the plant's input.
StateSpace Feedback(const StateSpace& plant, const StateSpace& controller);

// How far from the unit circle a pole must be for the data to tell its side.
double PoleResolution(const Model& model, int horizon);

}  // namespace nlq
