#include "server/file/dynamics_keys.h"

#include "common/file/signals.h"
#include "common/limits.h"
#include "server/equations/equation_simulator.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/step_check.h"

namespace nlq {
namespace {

constexpr int kMaxSubsteps = 16'384;

absl::StatusOr<int> SubstepsFor(Dynamics dynamics, const PlantSpec& spec) {
  const StepProbe probe(spec, kLanes);
  const auto step = [&](int substeps) -> absl::StatusOr<Tiles> {
    dynamics.substeps = substeps;
    Tiles next(probe.states.rows(), kLanes);
    Stepper(dynamics, spec)
        .Step(probe.states.tile(0), probe.drive.tile(0),
              probe.exogenous.tile(0), next.tile(0));
    return next;
  };
  return ChooseSubsteps(
      spec, {spec.description.setpoint, 0, dynamics.substeps, kMaxSubsteps},
      step);
}

}  // namespace

absl::Status ExpectDimension(const Dimension& dimension, const char* what) {
  static_assert(kMaxStates == kMaxActions);
  const auto& [source, size] = dimension;
  if (size >= 1 && size <= kMaxStates) return absl::OkStatus();
  return source.Error("expected 1 to ", kMaxStates, " ", what, ", got ", size);
}

absl::Status NameKnownPlant(const Section& file, const Dimension& n,
                            Dimension p, PlantSpec& spec) {
  if (const auto actions = file.Find("actions")) {
    p = {*actions, actions->Count()};
  }
  NLQ_RETURN_IF_ERROR(ExpectDimension(n, "states"));
  NLQ_RETURN_IF_ERROR(ExpectDimension(p, "actions"));
  Description& plant = spec.description;
  if (plant.states.empty()) plant.states = DefaultNames("x", n.size);
  plant.actions = DefaultNames("u", p.size);
  plant.accepts_starts = true;
  NLQ_RETURN_IF_ERROR(ReadNames(file, plant));
  // Without signals, a plant that starts at its setpoint would have no task.
  spec.initial_state = StartDistribution::AtRest(n.size);
  if (!file.Find("signals")) {
    NLQ_RETURN_IF_ERROR(file.Require("initial_state").status());
  }
  return ExpectCost(file);
}

absl::StatusOr<std::unique_ptr<Simulator>> Simulate(const Section& file,
                                                    const PlantSpec& spec,
                                                    Dynamics dynamics) {
  const std::optional<Field> substeps = file.Find("substeps");
  if (!dynamics.continuous) {
    if (substeps) {
      return substeps->Error("this key applies only in continuous time");
    }
    NLQ_RETURN_IF_ERROR(ExpectWholeDelays(file, spec));
    return MakeEquationSimulator(Stepper(dynamics, spec));
  }
  if (spec.description.dt == 0) {
    return file.field().Error("continuous time needs the sample time 'dt'");
  }
  if (substeps) {
    NLQ_ASSIGN_OR_RETURN(dynamics.substeps,
                         substeps->WholeNumber(1, kMaxSubsteps));
  }
  const absl::StatusOr<int> chosen = SubstepsFor(dynamics, spec);
  NLQ_RETURN_IF_ERROR(file.Find("dt")->Blame(chosen.status()));
  dynamics.substeps = *chosen;
  return MakeEquationSimulator(Stepper(dynamics, spec));
}

}  // namespace nlq
