#include "server/fmu/fmu_keys.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/files.h"
#include "common/lists.h"
#include "common/text.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/file/spec_keys.h"
#include "server/fmu/archive.h"
#include "server/fmu/starts.h"
#include "server/fmu/trials.h"
#include "server/fmu/value_keys.h"
#include "server/plant_id.h"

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

// Each input must have either an action or a value.
absl::Status AccountForInputs(const Section& file,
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
                         "' is unassigned: give it an action, or a constant or "
                         "a signal under `inputs`");
    }
  }
  return absl::OkStatus();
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
  return ExpectCost(file);
}

absl::Status ReadStepSize(const Section& file, const ModelDescription& model,
                          const PlantSpec& spec, FmuPlan& plan) {
  constexpr int kMaxSubsteps = 1'000'000;
  constexpr double kRounding = 1e-6;
  const Field field = file.Find("dt").value_or(*file.Find("fmu"));
  plan.dt = spec.description.dt;
  if (plan.dt == 0)
    return field.Error("the FMU has no default step, so give dt");
  if (const auto substeps = file.Find("substeps")) {
    if (plan.interface.exchange) {
      return substeps->Error(
          "the solver chooses its own steps for model exchange");
    }
    NLQ_ASSIGN_OR_RETURN(plan.substeps, substeps->WholeNumber(1, kMaxSubsteps));
  }
  if (!model.varies_step && !ExpectWholeDelays(file, spec).ok()) {
    return file.Find("delay")->Error(
        "expected a whole number of steps, since this FMU can't vary its step");
  }
  const double step = plan.dt / plan.substeps;
  const double ratio = step / model.fixed_step;
  if (model.fixed_step > 0 &&
      std::abs(ratio - std::round(ratio)) > kRounding * ratio) {
    spdlog::warn(
        "a step of {} isn't a multiple of the FMU's internal step, {}, "
        "so its outputs may be early or late",
        step, model.fixed_step);
  }
  return absl::OkStatus();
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

void WarnOfFeedthrough(const ModelDescription& model, const Wiring& wiring) {
  for (const std::string& output : wiring.outputs) {
    for (const std::string& input : wiring.inputs) {
      if (!std::ranges::contains(model.Named(output).dependencies,
                                 model.parts.at(input).variable)) {
        continue;
      }
      spdlog::warn(
          "the FMU's '{}' depends directly on its input '{}', so it shows the "
          "action of the step before; if it can, report a state in its place",
          Printable(output), Printable(input));
      return;
    }
  }
}

// What the worker is sent besides the actions: the inputs that follow signals,
// and the parameters that differ between episodes.
absl::Status WireFeeds(const FmuAssignments& inputs, const Nodes& drawn,
                       Vocabulary& words, const PlantSpec& spec,
                       Wiring& wiring) {
  Nodes fed;
  for (const auto& [name, field] : inputs.varying) {
    NLQ_ASSIGN_OR_RETURN(fed.emplace_back(), words.Parse(field));
    NLQ_RETURN_IF_ERROR(words.CompileExogenous(field, {fed.back()}).status());
  }
  Graph graph;
  const Nodes feeds =
      words.Compile(Join(std::move(fed), drawn))
          .AddTo(graph, {.exogenous = graph.Inputs(0, spec.exogenous.rows())});
  wiring.feeds = PortableTape(graph, feeds);
  wiring.start_feeds = static_cast<int>(feeds.size());
  wiring.step_feeds = static_cast<int>(inputs.varying.size());
  return absl::OkStatus();
}

// A step's numbers are an action for each input, their late rows, and the
// feeds.
void PlanStretches(const PlantSpec& spec, Wiring& wiring, FmuPlan& plan) {
  std::vector<ActuatorLimits> actuators;
  for (const int action : std::vector(wiring.input_actions)) {
    actuators.push_back(spec.actuators[action]);
    if (actuators.back().part_delay == 0) continue;
    wiring.input_actions.push_back(LateRow(spec.actuators, action));
  }
  plan.stretches = Stretches(actuators);
  for (Stretch& stretch : plan.stretches) {
    for (int k = 0; k < wiring.step_feeds; ++k) {
      stretch.rows.push_back(static_cast<int>(wiring.input_actions.size()) + k);
    }
  }
}

// Reads all that goes into the plan but the starts.
absl::StatusOr<Wiring> ReadPlan(const Section& file, const FileContext& context,
                                ModelDescription& model, PlantSpec& spec,
                                FmuPlan& plan) {
  NLQ_ASSIGN_OR_RETURN(const FmuAssignments parameters,
                       ReadFmuParameters(file, model));
  Nodes drawn;
  for (const auto& [name, field] : parameters.varying) {
    const std::optional<Node> value = context.words.Find(name);
    if (!value) return field.Number().status();
    drawn.push_back(*value);
  }
  NLQ_ASSIGN_OR_RETURN(const FmuAssignments inputs, ReadFmuInputs(file, model));
  const Names given = inputs.Names();
  const std::set held(given.begin(), given.end());
  NLQ_ASSIGN_OR_RETURN(
      Wiring wiring,
      ReadWiring(file, Offered(file, model, held), spec.description));
  NLQ_RETURN_IF_ERROR(AccountForInputs(file, model, wiring, held));
  NLQ_RETURN_IF_ERROR(ReadFmuSpec(file, context, model, wiring, spec));
  NLQ_RETURN_IF_ERROR(ReadStepSize(file, model, spec, plan));
  NLQ_RETURN_IF_ERROR(WireFeeds(inputs, drawn, context.words, spec, wiring));
  WarnOfFeedthrough(model, wiring);
  RestAtTrim(spec.description, wiring, model);
  PlanStretches(spec, wiring, plan);
  plan.parameters = model.Select(parameters.Names());
  plan.parameters.places.resize(drawn.size());
  plan.resting_inputs = model.Select(Join(given, wiring.inputs));
  plan.resting_inputs.places.resize(wiring.step_feeds);
  plan.inputs =
      model.Select(Join(wiring.inputs, Slice(given, 0, wiring.step_feeds)));
  plan.outputs = model.Select(wiring.outputs);
  return wiring;
}

absl::Status TryOut(const Section& file, const ModelDescription& model,
                    FmuLauncher& launcher, PlantSpec& spec) {
  {
    NLQ_ASSIGN_OR_RETURN(const FmuLauncher::Running trial,
                         PlanStarts(file, model, launcher, spec));
    // One that doesn't replay may drive a rig, which a trial mustn't move.
    if (!spec.description.replayable) return absl::OkStatus();
    if (!model.interface.one_instance && spec.description.max_episodes == 0) {
      launcher.episodes_per_process = MeasureRoom(spec, trial);
    }
  }
  if (model.varies_step && !model.interface.exchange && model.fixed_step <= 0 &&
      !file.Find("substeps")) {
    ChooseFmuSubsteps(spec, launcher);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadFmuPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  const Field field = *file.Find("fmu");
  NLQ_ASSIGN_OR_RETURN(const std::string path, field.Text());
  absl::StatusOr<Fmu> fmu = OpenFmu(context.folder / path, spec.description);
  NLQ_RETURN_IF_ERROR(field.Blame(fmu.status()));
  FmuLauncher launcher{
      .plan = {.interface = fmu->model.interface},
      .options = context.workers,
      .folder = fmu->folder,
      .episodes_per_process = fmu->model.interface.one_instance ? 1 : 0};
  NLQ_ASSIGN_OR_RETURN(launcher.relay, PrintRelay::Open());
  NLQ_ASSIGN_OR_RETURN(launcher.wiring, ReadPlan(file, context, fmu->model,
                                                 spec, launcher.plan));
  NLQ_RETURN_IF_ERROR(TryOut(file, fmu->model, launcher, spec));
  auto running = launcher.Launch(spec.description);
  NLQ_RETURN_IF_ERROR(field.Blame(running.status()));
  return std::move(running->simulator);
}

}  // namespace nlq
