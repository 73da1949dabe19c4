// How finely a step of continuous dynamics has to be cut.
#pragma once

#include <absl/functional/function_ref.h>

#include "common/status.h"
#include "server/plant_spec.h"

namespace nlq {

// Typical episodes, as a step begins.
struct StepProbe {
  // At most a tile of them. The actions lie off the trim by the share `nudge`,
  // which wakes the states that start at rest.
  StepProbe(const PlantSpec& spec, int episodes, double nudge = 1e-6);
  StepProbe Episode(int episode) const;

  Tiles exogenous;
  Tiles states;  // The setpoint, if the simulator has starts of its own.
  Tiles drive;   // As an Actuation's.
};

struct StepCheck {
  // A state without a starting spread is measured by how far it moves from
  // here.
  std::vector<double> rest;
  double noise = 0;  // Of a simulator's own solver, relative to 1 + |rest|.
  int least = 1;
  int most;
};

// Where a probe's states end up, with that many substeps.
using TrialStep = absl::FunctionRef<absl::StatusOr<Tiles>(int substeps)>;

// The least substeps, unless halving those moves a state by over 1% of its
// starting spread. Then a multiple of them that passes with room to spare.
absl::StatusOr<int> ChooseSubsteps(const PlantSpec& spec,
                                   const StepCheck& check, TrialStep step);

}  // namespace nlq
