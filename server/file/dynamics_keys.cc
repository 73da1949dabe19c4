#include "server/file/dynamics_keys.h"

#include "common/file/signals.h"
#include "common/limits.h"
#include "server/equations/equation_simulator.h"
#include "server/equations/step_check.h"
#include "server/file/spec_keys.h"

namespace nlq {

absl::Status ReadKnownPlant(const Section& file, const Dimension& n,
                            Dimension p, PlantSpec& spec) {
  if (const auto actions = file.Find("actions"))
    p = {*actions, actions->Count()};
  if (n.size < 1 || n.size > kMaxStates) {
    return n.source.Error("expected 1 to ", kMaxStates, " states, got ",
                          n.size);
  }
  if (p.size < 1 || p.size > kMaxActions) {
    return p.source.Error("expected 1 to ", kMaxActions, " actions, got ",
                          p.size);
  }
  Description& plant = spec.description;
  plant.states = DefaultNames("x", n.size);
  plant.actions = DefaultNames("u", p.size);
  plant.accepts_starts = true;
  NLQ_RETURN_IF_ERROR(ReadNames(file, plant));
  NLQ_RETURN_IF_ERROR(file.Require("initial_state").status());
  NLQ_RETURN_IF_ERROR(file.Require("Q").status());
  return ReadSpec(file, spec);
}

absl::StatusOr<std::unique_ptr<Simulator>> Simulate(const Section& file,
                                                    const PlantSpec& spec,
                                                    Dynamics dynamics) {
  const Description& plant = spec.description;
  const std::optional<Field> dt = file.Find("dt");
  if (dynamics.continuous && plant.dt == 0) {
    return file.field().Error("continuous time needs the sample time 'dt'");
  }
  if (const auto substeps = file.Find("substeps")) {
    if (!dynamics.continuous) {
      return substeps->Error("this key applies only in continuous time");
    }
    NLQ_ASSIGN_OR_RETURN(dynamics.substeps,
                         substeps->WholeNumber(1, kMaxSubsteps));
  }
  NLQ_ASSIGN_OR_RETURN(Stepper stepper, Stepper::Compile(dynamics, plant));
  if (dynamics.continuous && dt && spec.initial_state) {
    NLQ_RETURN_IF_ERROR(
        dt->Blame(CheckStepSize(dynamics, plant, *spec.initial_state)));
  }
  return MakeEquationSimulator(std::move(stepper));
}

}  // namespace nlq
