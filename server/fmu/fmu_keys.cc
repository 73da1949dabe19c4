#include "server/fmu/fmu_keys.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/files.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/file/spec_keys.h"
#include "server/fmu/archive.h"
#include "server/fmu/starts.h"
#include "server/fmu/value_keys.h"
#include "server/fmu/worker.h"
#include "server/plant_id.h"
#include "server/workers/worker_simulator.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

struct Fmu {
  SharedFolder folder;
  ModelDescription model;
};

absl::StatusOr<Fmu> OpenFmu(const std::filesystem::path& path,
                            Description& plant) {
  NLQ_ASSIGN_OR_RETURN(const std::string archive,
                       ReadFile(path, kMaxArchiveBytes));
  ExtendPlantId(archive, plant);
  Fmu fmu;
  NLQ_ASSIGN_OR_RETURN(fmu.folder, Unpack(archive));
  NLQ_ASSIGN_OR_RETURN(fmu.model, ReadModelDescription(*fmu.folder));
  return fmu;
}

// What `states` and `actions` may name or, where one is absent, stands for.
Variables Offered(const Section& file, const ModelDescription& model,
                  const std::set<std::string>& held) {
  const bool has_states = file.Find("states").has_value();
  const bool has_actions = file.Find("actions").has_value();
  Variables offered;
  for (const auto& [name, part] : model.parts) {
    const FmuVariable& variable = model.variables[part.variable];
    if (part.count > 1 || variable.value.type == FmuType::kString) continue;
    if (has_states) offered.outputs.push_back(name);
    if (has_actions && variable.causality == "input") {
      offered.inputs.push_back(name);
    }
  }
  for (const FmuVariable& variable : model.variables) {
    if (!IsReal(variable.value.type)) continue;
    for (const std::string& name : variable.names) {
      if (!has_states && variable.causality == "output") {
        offered.outputs.push_back(name);
      }
      if (!has_actions && variable.causality == "input" &&
          !held.contains(name)) {
        offered.inputs.push_back(name);
      }
    }
  }
  return offered;
}

// Returns every input, each of which has either an action or a constant.
absl::StatusOr<Names> AccountForInputs(const Section& file,
                                       const ModelDescription& model,
                                       const Wiring& wiring,
                                       std::set<std::string> assigned) {
  const Field field = file.Find("actions").value_or(*file.Find("fmu"));
  for (const std::string& name : wiring.inputs) {
    const FmuVariable& variable = model.Named(name);
    if (!IsReal(variable.value.type)) {
      return field.Error("the input '", name,
                         "' is discrete, and an action is a real number");
    }
    if (!assigned.insert(variable.names[model.parts.at(name).first]).second) {
      return field.Error("the input '", name,
                         "' has an action, and another value too");
    }
  }
  for (const FmuVariable& variable : model.variables) {
    if (variable.causality != "input") continue;
    for (const std::string& name : variable.names) {
      if (assigned.contains(name)) continue;
      return field.Error("the FMU's input '", name,
                         "' is unassigned: give it an action, or a constant "
                         "under `inputs`");
    }
  }
  return Names(assigned.begin(), assigned.end());
}

// Reads the keys that every plant has, over what the FMU says.
absl::Status ReadFmuSpec(const Section& file, const FileContext& context,
                         const ModelDescription& model, const Wiring& wiring,
                         PlantSpec& spec) {
  Description& plant = spec.description;
  plant.dt = model.default_step;
  plant.action_limit = Bounds::Unlimited(plant.p());
  for (size_t i = 0; i < wiring.inputs.size(); ++i) {
    const FmuVariable& input = model.Named(wiring.inputs[i]);
    plant.action_limit.min[wiring.input_actions[i]] = input.min;
    plant.action_limit.max[wiring.input_actions[i]] = input.max;
  }
  NLQ_RETURN_IF_ERROR(ReadSpec(file, context, spec));
  NLQ_RETURN_IF_ERROR(ExpectWholeDelays(file, spec));
  return ExpectCost(file);
}

absl::Status ReadStepSize(const Section& file, const ModelDescription& model,
                          double dt, FmuPlan& plan) {
  constexpr int kMaxSubsteps = 1'000'000;
  constexpr double kRounding = 1e-6;
  const Field field = file.Find("dt").value_or(*file.Find("fmu"));
  if (dt == 0) return field.Error("the FMU has no default step, so give dt");
  if (const auto substeps = file.Find("substeps")) {
    NLQ_ASSIGN_OR_RETURN(plan.substeps, substeps->WholeNumber(1, kMaxSubsteps));
  }
  plan.step_size = dt / plan.substeps;
  if (model.fixed_step <= 0) return absl::OkStatus();
  const double ratio = plan.step_size / model.fixed_step;
  if (std::abs(ratio - std::round(ratio)) <= kRounding * ratio) {
    return absl::OkStatus();
  }
  return field.Error("expected a multiple of the FMU's fixed step, ",
                     model.fixed_step, ", got ", plan.step_size);
}

// An FMU initialises with its actions at the trim.
void RestAtTrim(const Description& plant, const Wiring& wiring,
                ModelDescription& model) {
  for (size_t i = 0; i < wiring.inputs.size(); ++i) {
    const int j = wiring.input_actions[i];
    const ModelDescription::Part& part = model.parts.at(wiring.inputs[i]);
    model.variables[part.variable].value.numbers[part.first] = std::clamp(
        plant.trim[j], plant.action_limit.min[j], plant.action_limit.max[j]);
  }
}

void PlanStarts(const ModelDescription& model, const Names& variables,
                FmuPlan& plan) {
  Names settable;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].empty()) continue;
    settable.push_back(variables[i]);
    plan.start_states.push_back(static_cast<int>(i));
  }
  plan.starts = model.Select(settable);
}

// Reads all that goes into the plan but the starts.
absl::StatusOr<Wiring> ReadPlan(const Section& file, const FileContext& context,
                                ModelDescription& model, PlantSpec& spec,
                                FmuPlan& plan) {
  NLQ_ASSIGN_OR_RETURN(const Names parameters, ReadFmuParameters(file, model));
  NLQ_ASSIGN_OR_RETURN(const Names constants, ReadFmuInputs(file, model));
  const std::set held(constants.begin(), constants.end());
  NLQ_ASSIGN_OR_RETURN(
      Wiring wiring,
      ReadWiring(file, Offered(file, model, held), spec.description));
  NLQ_ASSIGN_OR_RETURN(const Names inputs,
                       AccountForInputs(file, model, wiring, held));
  NLQ_RETURN_IF_ERROR(ReadFmuSpec(file, context, model, wiring, spec));
  NLQ_RETURN_IF_ERROR(ReadStepSize(file, model, spec.description.dt, plan));
  RestAtTrim(spec.description, wiring, model);
  plan.parameters = model.Select(parameters);
  plan.resting_inputs = model.Select(inputs);
  plan.inputs = model.Select(wiring.inputs);
  plan.outputs = model.Select(wiring.outputs);
  return wiring;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadFmuPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  const Field field = *file.Find("fmu");
  NLQ_ASSIGN_OR_RETURN(const std::string path, field.Text());
  absl::StatusOr<Fmu> fmu = OpenFmu(context.folder / path, spec.description);
  NLQ_RETURN_IF_ERROR(field.Blame(fmu.status()));
  FmuPlan plan{.interface = fmu->model.interface};
  NLQ_ASSIGN_OR_RETURN(Wiring wiring,
                       ReadPlan(file, context, fmu->model, spec, plan));
  NLQ_ASSIGN_OR_RETURN(
      const Names starts,
      ReadStartVariables(file, fmu->model, wiring, spec.description));
  PlanStarts(fmu->model, starts, plan);

  auto pool = WorkerPool::Launch(
      {.command = {"/proc/self/exe", std::string(kFmuWorkerFlag)},
       .configuration = Serialise(plan),
       .episodes_per_process = plan.interface.one_instance ? 1 : 0,
       .keep = fmu->folder},
      context.workers);
  NLQ_RETURN_IF_ERROR(field.Blame(pool.status()));
  NLQ_ASSIGN_OR_RETURN(auto simulator,
                       MakeWorkerSimulator(*std::move(pool), std::move(wiring),
                                           spec.description));
  NLQ_RETURN_IF_ERROR(TryStarts(file, starts, *simulator, spec));
  return simulator;
}

}  // namespace nlq
