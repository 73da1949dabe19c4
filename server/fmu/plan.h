#pragma once

#include <string>
#include <vector>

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
  double tolerance = 0;  // 0 for the FMU's own.
};

// All that a worker needs in order to run episodes.
struct FmuPlan {
  FmuInterface interface;
  double step_size = 0;
  int substeps = 1;  // Steps of the FMU to each of the plant's.

  Selection parameters;
  Selection starts;
  // The state that each place of `starts` takes.
  std::vector<int> start_states;
  Selection resting_inputs;  // All of them: constants, and the trim.
  Selection inputs;
  Selection outputs;
};

std::string Serialise(const FmuPlan& plan);
// The bytes must come from Serialise.
FmuPlan DeserialiseFmuPlan(const std::string& bytes);

}  // namespace nlq
