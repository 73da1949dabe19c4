#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/description.h"
#include "server/actuators.h"
#include "server/exogenous.h"
#include "server/formula.h"
#include "server/start_distribution.h"

namespace nlq {

// What a plant reports. Each list of numbers has one an output, or is empty.
struct Sensors {
  std::vector<std::string> names;
  std::optional<Formula> outputs;  // Or the states themselves.
  // The state that each output is, if it is one.
  std::vector<std::optional<int>> states;
  std::vector<double> setpoint;
  std::vector<std::string> basis;
  std::vector<double> noise_std;
  std::vector<double> resolution;  // 0 for none.
  std::vector<int> angles;
};

// All of a plant but its dynamics.
struct PlantSpec {
  // As the simulator has it: with every state, measured or not, and no basis.
  Description description;
  Exogenous exogenous;
  std::vector<ActuatorLimits> actuators;
  std::optional<StartDistribution> initial_state;  // Or the simulator's own.
  std::optional<Formula> cost;                     // Or the simulator's.
  std::vector<double> noise_std;                   // One a state, or empty.
  Sensors sensors;

  // The length of a step in the unit of the file's times.
  double StepTime() const { return description.dt > 0 ? description.dt : 1; }
  // As clients have it: with the outputs for states.
  Description Published() const;
};

}  // namespace nlq
