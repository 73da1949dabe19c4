#include "client/logs/run_data.h"

#include <nlohmann/json.hpp>

#include "client/identify/known_rows.h"
#include "client/learn/guided_state.h"
#include "client/learn/methods.h"
#include "client/logs/log.h"
#include "client/logs/model_file.h"
#include "client/logs/thresholds.h"

namespace nlq {
namespace {

using nlohmann::json;

bool HasData(const RunState& state) {
  return state.options.method == AllMethods()[0].name && !state.method.empty();
}

// Null unless the plant could repeat an episode of the run, and has the limits
// within which that found where episodes end.
std::optional<Precedent> PrecedentOf(const RunState& run,
                                     const GuidedState& state,
                                     const Description& plant) {
  if (!plant.replayable || !run.plant.replayable || !run.assessment ||
      !state.equations || state.equations->hidden || state.gains.empty() ||
      run.plant.state_limit != plant.state_limit) {
    return std::nullopt;
  }
  const Recording& recording = run.assessment->result.recording;
  if (recording.seeds.empty() || recording.episodes.steps[0] == 0)
    return std::nullopt;
  return Precedent{
      .policy = recording.policy,
      .seed = recording.seeds[0],
      .outputs = Experiment{recording.episodes, recording.horizon}.Outputs(0),
      .last_gain = state.gains.back(),
      .proven = state.proven};
}

// Adds the run's rows to the known ones. If it is the `sole` source, the rest
// of what it found is taken over too.
absl::Status AddRun(const std::string& path, const Description& plant,
                    bool sole, GuidedState& guided) {
  NLQ_ASSIGN_OR_RETURN(const RunState run, ReadCheckpoint(path));
  if (run.plant.states != plant.states || run.plant.actions != plant.actions ||
      run.plant.dt != plant.dt) {
    return BadInput(
        path,
        ": that run's plant has other outputs, other actions or another dt");
  }
  const GuidedState state =
      HasData(run) ? GuidedStateFromJson(json::from_cbor(run.method))
                   : GuidedState();
  if (state.data.rows() == 0) {
    return BadInput(path,
                    ": that run has kept no episodes; only the guided method "
                    "does, unless it hands over to explore");
  }
  Dataset rows = AfterKnown(state.known, state.data.WithoutRunaways())
                     .Latest(kLogs.fit_rows);
  // The limits may have changed since.
  rows.actions = Applied(run.plant, rows.actions);
  guided.known = AfterKnown(guided.known, std::move(rows));
  if (sole) {
    guided.equations = state.equations;
    guided.precedent = PrecedentOf(run, state, plant);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadKnownRows(RunState& state) {
  if (state.options.data.empty()) return absl::OkStatus();
  const Description& plant = state.plant;
  GuidedState guided;
  std::vector<std::string> logs;
  for (const std::string& source : state.options.data) {
    if (std::error_code unknown;
        !std::filesystem::is_directory(source, unknown)) {
      logs.push_back(source);
      continue;
    }
    NLQ_RETURN_IF_ERROR(
        AddRun(source, plant, state.options.data.size() == 1, guided));
  }
  if (!logs.empty()) {
    NLQ_ASSIGN_OR_RETURN(const Log log,
                         ReadLogs(logs, plant.states, plant.actions, plant.dt));
    guided.known =
        AfterKnown(guided.known, ToDataset(log.stretches, plant.n()));
  }
  state.method = json::to_cbor(ToJson(guided));
  return absl::OkStatus();
}

int64_t KnownRows(const RunState& state) {
  return HasData(state)
             ? GuidedStateFromJson(json::from_cbor(state.method)).known.rows()
             : 0;
}

absl::Status WriteModel(const RunState& state, const Model* model,
                        RunDirectory& directory) {
  if (!HasData(state)) return absl::OkStatus();
  const std::unique_ptr<Method> method = AllMethods()[0].make(state.options);
  if (model == nullptr) {
    method->Load(json::from_cbor(state.method));
    NLQ_ASSIGN_OR_RETURN(model, method->FittedModel(state.plant));
  }
  if (model == nullptr) return absl::OkStatus();
  return directory.Replace(kModelFile,
                           FormatModelFile(*model, state.progress.horizon));
}

}  // namespace nlq
