#include "server/file/python_keys.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "common/file/signals.h"
#include "server/file/actuator_keys.h"
#include "server/file/cost_keys.h"
#include "server/file/spec_keys.h"
#include "server/plant_id.h"
#include "server/workers/frames.h"
#include "server/workers/worker_simulator.h"

namespace nlq {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

// Unlike -m, this keeps the working directory's files from hiding modules.
constexpr const char* kRunWorker =
    "import sys; sys.path[:] = filter(None, sys.path); "
    "from nlq_plant.worker import main; main()";

// Passes the worker's socket to the program that holds the plant, and lasts as
// long as that serves it: see nlq/host.py.
constexpr const char* kHandOver =
    "import socket, sys; host = socket.socket(socket.AF_UNIX); "
    "host.connect('\\0' + sys.argv[1]); "
    "socket.send_fds(host, [b'.'], [3]); socket.close(3); host.recv(1)";

std::vector<std::string> WorkerCommand() {
  const char* chosen = std::getenv("NLQ_PYTHON");
  const char* python = chosen != nullptr && *chosen != 0 ? chosen : "python3";
  if (const char* host = std::getenv("NLQ_PYTHON_HOST")) {
    return {python, "-I", "-S", "-c", kHandOver, host};
  }
  return {python, "-u", "-c", kRunWorker};
}

absl::StatusOr<Json> ToJson(const Field& field);

// YAML's `<<`: the keys of a map, or of several, that `map` doesn't have yet.
absl::Status MergeInto(Json& map, const Field& field) {
  for (const Field& source :
       field.IsList() ? field.Items() : std::vector{field}) {
    if (!source.IsMap()) return source.Expected("a map to merge");
    NLQ_ASSIGN_OR_RETURN(Json merged, ToJson(source));
    merged.update(map);
    map = std::move(merged);
  }
  return absl::OkStatus();
}

// A scalar becomes its text, after a mark that tells the worker whether it may
// stand for a number, a boolean or nothing.
absl::StatusOr<Json> ToJson(const Field& field) {
  if (field.IsMap()) {
    NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(field));
    Json map = Json::object();
    for (const auto& [name, value, line] : section.entries()) {
      if (name == "<<") {
        NLQ_RETURN_IF_ERROR(MergeInto(map, value));
      } else {
        NLQ_ASSIGN_OR_RETURN(map[name], ToJson(value));
      }
    }
    return map;
  }
  if (!field.IsList()) {
    return Json((field.value().quoted ? "'" : "=") + field.value().text);
  }
  Json list = Json::array();
  for (const Field& item : field.Items()) {
    NLQ_ASSIGN_OR_RETURN(list.emplace_back(), ToJson(item));
  }
  return list;
}

// The simulator's names as far as `key` gives them, for a class with no spaces.
absl::StatusOr<Names> NamesInFile(const Section& file, const char* key) {
  const std::optional<Field> field = file.Find(key);
  if (!field) return Names();
  if (!field->IsMap()) return field->Texts();
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(*field));
  Names names;
  for (const auto& [name, value, line] : section.entries()) {
    NLQ_ASSIGN_OR_RETURN(names.emplace_back(), value.Text());
  }
  return names;
}

// What nlq_plant/settings.py reads.
absl::StatusOr<std::string> Configure(const Section& file,
                                      const FileContext& context) {
  Json settings = {{"version", kFramesVersion},
                   {"folder", context.folder.string()},
                   {"uses_rewards", !HasCost(file)}};
  const std::optional<Field> replayable = file.Find("replayable");
  settings["replayable"] = replayable && replayable->Boolean().value_or(false);
  NLQ_ASSIGN_OR_RETURN(settings["target"], file.Find("python")->Text());
  for (const char* key : {"parameters", "reset_options"}) {
    const std::optional<Field> field = file.Find(key);
    settings[key] = Json::object();
    if (!field || field->IsNull()) continue;
    if (!field->IsMap()) return field->Expected("names with their values");
    NLQ_ASSIGN_OR_RETURN(settings[key], ToJson(*field));
  }
  const std::optional<Field> states = file.Find("states");
  const bool states_are_outputs =
      !file.Find("observations") && states && !states->IsMap();
  NLQ_ASSIGN_OR_RETURN(
      settings["outputs"],
      NamesInFile(file, states_are_outputs ? "states" : "observations"));
  NLQ_ASSIGN_OR_RETURN(settings["inputs"], NamesInFile(file, "actions"));
  return settings.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::Status NameObservations(const Field& field, Names& outputs) {
  NLQ_ASSIGN_OR_RETURN(Names names, field.Texts());
  const std::set<std::string> distinct(names.begin(), names.end());
  if (names.size() != outputs.size() || distinct.size() != names.size()) {
    return field.Error("expected ", outputs.size(),
                       " different names, one for each number in an "
                       "observation, got ",
                       distinct.size());
  }
  // A dictionary's keys keep their meaning, in whatever order they are listed.
  const bool are_keys =
      std::ranges::is_permutation(names, outputs) &&
      outputs != DefaultNames("x", static_cast<int>(outputs.size()));
  if (!are_keys) outputs = std::move(names);
  return absl::OkStatus();
}

// The file may narrow the action space, but not widen it.
absl::Status KeepToActionSpace(const Json& greeting, const Wiring& wiring,
                               Description& plant) {
  for (size_t i = 0; i < wiring.inputs.size(); ++i) {
    const Json& low = greeting["low"][i];
    const Json& high = greeting["high"][i];
    double& min = plant.action_limit.min[wiring.input_actions[i]];
    double& max = plant.action_limit.max[wiring.input_actions[i]];
    if (low.is_number()) min = std::max(min, low.get<double>());
    if (high.is_number()) max = std::min(max, high.get<double>());
  }
  return Within("within the action space", Complete(plant));
}

absl::Status ReadOverGreeting(const Section& file, const FileContext& context,
                              const Json& greeting, const Wiring& wiring,
                              PlantSpec& spec) {
  Description& plant = spec.description;
  plant.dt = greeting["dt"];
  plant.horizon = greeting["horizon"];
  plant.accepts_starts = greeting["accepts_starts"];
  plant.replayable = !greeting["may_be_hardware"];
  plant.max_episodes = plant.replayable ? 0 : 1;
  ExtendPlantId(greeting["code"], plant);
  NLQ_RETURN_IF_ERROR(ReadSpec(file, context, spec));
  NLQ_RETURN_IF_ERROR(ExpectWholeDelays(file, spec));
  if (spec.initial_state && !plant.accepts_starts) {
    return file.Find("initial_state")
        ->Error(
            "this plant draws its own starts; use reset_options, or give its "
            "class `accepts_starts = True` and start at options[\"state\"]");
  }
  return file.Find("action_limit")
      .value_or(*file.Find("python"))
      .Blame(KeepToActionSpace(greeting, wiring, plant));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadPythonPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  const Field python = *file.Find("python");
  WorkerLaunch launch{.command = WorkerCommand()};
  NLQ_ASSIGN_OR_RETURN(launch.configuration, Configure(file, context));
  auto pool = WorkerPool::Launch(std::move(launch), context.workers);
  if (absl::IsInvalidArgument(pool.status())) {
    return python.Blame(pool.status());
  }
  if (!pool.ok()) {
    return Failure(pool.status().message(),
                   " (the python3 on PATH, or $NLQ_PYTHON, needs the package "
                   "nlq_plant; see docs/install.md)");
  }
  const Json greeting = Json::parse((*pool)->greeting());
  Variables variables{.outputs = greeting["outputs"],
                      .inputs = greeting["inputs"],
                      .vectors = true};
  if (const auto names = file.Find("observations")) {
    NLQ_RETURN_IF_ERROR(NameObservations(*names, variables.outputs));
  }
  NLQ_ASSIGN_OR_RETURN(Wiring wiring,
                       ReadWiring(file, variables, spec.description));
  NLQ_RETURN_IF_ERROR(ReadOverGreeting(file, context, greeting, wiring, spec));
  return MakeWorkerSimulator(*std::move(pool), std::move(wiring),
                             spec.description);
}

}  // namespace nlq
