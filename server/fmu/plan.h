#pragma once

#include <string>
#include <vector>

#include "server/actuators.h"
#include "server/fmu/variable.h"

namespace nlq {

// What modelDescription.xml says about loading and stepping an FMU.
struct FmuInterface {
  int version = 2;  // Or 3.
  std::string library;
  std::string resources;  // The folder.
  std::string token;      // FMI 2.0's GUID.
  bool one_instance = false;
  double start_time = 0;
  double tolerance = 0;                         // 0 for the FMU's own.
  std::vector<std::string> trouble_categories;  // Of those that it logs in.
  bool exchange = false;  // Model exchange, and not co-simulation.
  // For model exchange in FMI 2.0. Later ones are asked.
  size_t states = 0;
  size_t indicators = 0;
};

// All that a worker needs in order to run episodes.
struct FmuPlan {
  FmuInterface interface;
  double dt = 0;
  // Their rows are those of a step's numbers, one for each place of `inputs`.
  std::vector<Stretch> stretches;
  int substeps = 1;  // Steps of the FMU in each of those.

  Selection parameters;  // With a place for each that varies.
  Selection starts;
  // The state that each place of `starts` takes.
  std::vector<int> start_states;
  // All of them, with a place for each that follows signals. The others hold
  // their constants, or the trim.
  Selection resting_inputs;
  Selection inputs;  // The actions', and then those that follow signals.
  Selection outputs;
};

std::string Serialise(const FmuPlan& plan);
// The bytes must come from Serialise.
FmuPlan DeserialiseFmuPlan(const std::string& bytes);

}  // namespace nlq
