#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/analyse/state_space.h"
#include "client/identify/model.h"

namespace nlq {

// How one output answers a step of 1, on a linear closed loop.
struct StepResponse {
  enum Kind : uint8_t { kReference, kSetpoint, kLoad };

  Kind kind;
  int input;  // An action for a load, and otherwise an output.
  int output;
  double target = 0;           // Where the output should go.
  std::vector<double> values;  // Until some time after it has settled.
  double final_value = 0;
  double peak = 0;  // The value farthest from 0.
  // How far it goes past the final value, as a share of that. Unset for a load.
  std::optional<double> overshoot;
  // When it stays within 2% of the final value, or of the peak after a load.
  std::optional<int> settling_steps;
};

// For a step in each reference or, on a plant with none, in each setpoint that
// the loop follows. Then for a load on each action, at the output of the cost
// that it moves most. `loop` is from Feedback, and stable. It is followed for
// at most `steps`, and there are at `most` so many of the loads and of the
// rest.
std::vector<StepResponse> StepResponses(const Model& model,
                                        const StateSpace& loop, int steps,
                                        int most);

}  // namespace nlq
