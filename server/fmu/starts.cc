#include "server/fmu/starts.h"

#include <algorithm>
#include <cmath>

#include "server/fmu/value_keys.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

bool IsRealScalar(const ModelDescription& model, const std::string& name) {
  return model.parts.at(name).count == 1 &&
         IsReal(model.Named(name).value.type);
}

// Where an episode starts if it is asked to start at `start`, or left alone.
absl::StatusOr<std::vector<double>> StartOnce(Simulator& simulator,
                                              const PlantSpec& spec,
                                              std::span<const double> start) {
  StepProbe probe(spec, 1);
  if (!start.empty()) probe.states.Read(start);
  TrialRun run(std::move(probe), !start.empty());
  NLQ_RETURN_IF_ERROR(run.Start(simulator));
  std::vector<double> states(spec.description.n());
  run.states().Write(states);
  return states;
}

// For each state, why its start can't be chosen, or "".
absl::StatusOr<Names> FindObstacles(const Names& variables,
                                    Simulator& simulator,
                                    const PlantSpec& spec) {
  constexpr double kShift = 0.01;
  const int n = spec.description.n();
  std::vector<double> asked = spec.description.setpoint;
  if (!spec.initial_state) {
    NLQ_ASSIGN_OR_RETURN(asked, StartOnce(simulator, spec, {}));
  }
  std::vector<double> shifts(n);
  for (int i = 0; i < n; ++i) {
    const double spread =
        spec.initial_state ? spec.initial_state->spread[i] : 0;
    shifts[i] =
        spread > 0 ? spread / 3 : kShift * std::max(std::abs(asked[i]), kShift);
    asked[i] += shifts[i];
  }
  const auto got = StartOnce(simulator, spec, asked);
  if (!got.ok() && spec.initial_state) return got.status();
  Names obstacles(n);
  for (int i = 0; i < n; ++i) {
    if (variables[i].empty()) {
      obstacles[i] = "it isn't a variable that takes a start value";
    } else if (!got.ok()) {
      obstacles[i] = std::string(got.status().message());
    } else if (!(std::abs((*got)[i] - asked[i]) <= shifts[i] / 4)) {
      obstacles[i] = absl::StrCat("with '", variables[i], "' set to ", asked[i],
                                  ", it starts at ", (*got)[i]);
    }
  }
  return obstacles;
}

absl::StatusOr<Names> ReadStartVariables(const Section& file,
                                         const ModelDescription& model,
                                         const Wiring& wiring,
                                         const Description& plant) {
  Names variables = wiring.state_outputs;
  for (std::string& name : variables) {
    if (name.empty()) continue;
    if (!model.Named(name).takes_start || !IsRealScalar(model, name)) name = "";
  }
  const std::optional<Field> field = file.Find("start_variables");
  if (!field || field->IsNull()) return variables;
  if (!field->IsMap()) {
    return field->Expected("a map from states to variables, such as {x: x0}");
  }
  NLQ_ASSIGN_OR_RETURN(const Section section,
                       Section::Open(*field, plant.states));
  for (const auto& [state, value, line] : section.entries()) {
    NLQ_ASSIGN_OR_RETURN(const std::string name, value.Text());
    NLQ_RETURN_IF_ERROR(ExpectTakesStart(value, name, model));
    if (!IsRealScalar(model, name)) {
      return value.Expected("a variable that is one real number");
    }
    variables[std::ranges::find(plant.states, state) - plant.states.begin()] =
        name;
  }
  return variables;
}

absl::Status TryStarts(const Section& file, const Names& variables,
                       Simulator& simulator, PlantSpec& spec) {
  const absl::StatusOr<Names> obstacles =
      FindObstacles(variables, simulator, spec);
  NLQ_RETURN_IF_ERROR(
      file.Find("fmu")->Blame(Within("a trial start", obstacles.status())));
  Description& plant = spec.description;
  plant.accepts_starts = std::ranges::all_of(*obstacles, &std::string::empty);
  const std::optional<Field> named = file.Find("start_variables");
  for (int i = 0; i < plant.n(); ++i) {
    const std::string& obstacle = (*obstacles)[i];
    if (obstacle.empty()) continue;
    const std::string problem = absl::StrCat("the start of '", plant.states[i],
                                             "' can't be set: ", obstacle);
    if (named && named->IsMap() &&
        Section::Open(*named)->Find(plant.states[i])) {
      return named->Error(problem);
    }
    if (spec.initial_state && spec.initial_state->spread[i] > 0) {
      return file.Find("initial_state")
          ->Error(problem,
                  "; name a variable for it in start_variables, or give it a "
                  "spread of 0 or leave initial_state out to use the FMU's own "
                  "start");
    }
  }
  return absl::OkStatus();
}

void Plan(const ModelDescription& model, const Names& variables,
          FmuPlan& plan) {
  Names settable;
  plan.start_states.clear();
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].empty()) continue;
    settable.push_back(variables[i]);
    plan.start_states.push_back(static_cast<int>(i));
  }
  plan.starts = model.Select(settable);
}

// Some tools give an output a reference of its own, and the start value to a
// hidden twin. All that shows of it is that the output depends on nothing else.
Names GuessAliases(const ModelDescription& model, const Wiring& wiring,
                   Names variables) {
  const auto taken = [&](const FmuVariable& twin) {
    return std::ranges::any_of(variables, [&](const std::string& name) {
      return !name.empty() &&
             model.Named(name).value.reference == twin.value.reference;
    });
  };
  for (size_t i = 0; i < variables.size(); ++i) {
    const std::string& output = wiring.state_outputs[i];
    if (!variables[i].empty() || output.empty()) continue;
    const std::vector<size_t>& sources = model.Named(output).dependencies;
    if (sources.size() != 1) continue;
    const FmuVariable& twin = model.variables[sources[0]];
    if (twin.takes_start && twin.names.size() == 1 && IsReal(twin.value.type) &&
        !taken(twin)) {
      variables[i] = twin.names[0];
    }
  }
  return variables;
}

// Adds those of the guesses with which a state does start where it is put.
absl::Status FollowAliases(const ModelDescription& model, FmuLauncher launcher,
                           const PlantSpec& spec, Names& variables) {
  const Names guesses = GuessAliases(model, launcher.wiring, variables);
  if (guesses == variables) return absl::OkStatus();
  Plan(model, guesses, launcher.plan);
  NLQ_ASSIGN_OR_RETURN(const auto trial, launcher.Trial(spec.description));
  const auto obstacles = FindObstacles(guesses, *trial.simulator, spec);
  for (size_t i = 0; obstacles.ok() && i < guesses.size(); ++i) {
    if ((*obstacles)[i].empty()) variables[i] = guesses[i];
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FmuLauncher::Running> PlanStarts(const Section& file,
                                                const ModelDescription& model,
                                                FmuLauncher& launcher,
                                                PlantSpec& spec) {
  const Field fmu = *file.Find("fmu");
  NLQ_ASSIGN_OR_RETURN(
      Names variables,
      ReadStartVariables(file, model, launcher.wiring, spec.description));
  NLQ_RETURN_IF_ERROR(
      fmu.Blame(FollowAliases(model, launcher, spec, variables)));
  Plan(model, variables, launcher.plan);
  auto trial = launcher.Trial(spec.description);
  NLQ_RETURN_IF_ERROR(fmu.Blame(trial.status()));
  NLQ_RETURN_IF_ERROR(TryStarts(file, variables, *trial->simulator, spec));
  return trial;
}

}  // namespace nlq
