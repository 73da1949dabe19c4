// How finely a step of continuous dynamics has to be cut.
#pragma once

#include <absl/functional/function_ref.h>

#include "common/status.h"
#include "server/plant_spec.h"

namespace nlq {

// Typical episodes, as a step begins.
struct Probe {
  Probe(const PlantSpec& spec, int episodes);

  Tiles exogenous;
  Tiles states;  // The setpoint, if the simulator has starts of its own.
  Tiles drive;   // As an Actuation's.
};

// The probe's states one step on, in that many substeps.
using TrialStep = absl::FunctionRef<absl::StatusOr<Tiles>(int substeps)>;

// `least`, unless halving those substeps moves a state by over 1% of its
// starting spread. Then a multiple of it that passes with room to spare, up to
// `most`. A state without a spread is measured by how far it is from `rest`.
absl::StatusOr<int> ChooseSubsteps(const PlantSpec& spec,
                                   std::span<const double> rest, int least,
                                   int most, TrialStep step);

}  // namespace nlq
