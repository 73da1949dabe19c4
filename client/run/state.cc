#include "client/run/state.h"

#include <zlib.h>

#include <algorithm>

#include "client/learn/budget.h"
#include "client/learn/json_types.h"
#include "client/run/migration.h"

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    LearnOptions, memory, pid_loops, method, seed, max_steps, start, basis,
    horizon, tolerance, auto_basis, rollouts, radius, step_size, iterations,
    max_time, max_episodes, data, gain_margin, phase_margin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bounds, min, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Description, angles, plant_id,
                                                name, states, actions, basis,
                                                horizon, dt, setpoint, trim,
                                                action_limit, state_limit,
                                                replayable, max_episodes,
                                                accepts_starts, has_rollout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Stop, reason, gap_bound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, status, reason, gap_bound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, iteration, horizon,
                                                start, iterate, best, cost,
                                                cost_constant, notes,
                                                policy_notes, stop, verdict)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stability, episodes, lost, bounded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FinalError, output, typical, worst,
                                   unregulated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extremes, episodes, on_model, worst_tenth,
                                   final_errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Forecast, of_episodes, of_draws)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trial, episodes, recording,
                                                forecast)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, progress, iterates, history_bytes,
                                   kept_steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Assessment, start, result,
                                                stability, stability_on_model,
                                                extremes)
// The method's bytes are stored beside the rest, as one binary value.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunState, command, options,
                                                plant, progress, iterates,
                                                history_bytes, kept_steps,
                                                cut_steps, pause, finished,
                                                assessment, bookmark, episodes)

namespace {

using nlohmann::json;

// Raise it whenever a stored field, or a method's state, changes its meaning.
// A new field needs only a default.
constexpr int kFormat = 2;
constexpr char kDamaged[] = "damaged, or not a checkpoint";

uint64_t Checksum(const std::vector<uint8_t>& run,
                  const std::vector<uint8_t>& method) {
  // In this order because zlib starts afresh on an empty vector's null data.
  const uLong of_method = crc32_z(0, method.data(), method.size());
  return crc32_z(of_method, run.data(), run.size());
}

}  // namespace

Verdict RunState::verdict() const {
  if (finished) return progress.verdict.value();
  const std::string why = pause.empty() ? "the run hasn't finished" : pause;
  if (!progress.best) return {Verdict::kFails, why};
  return {Verdict::kUntried,
          why + ", so the policy hasn't been assessed on the plant"};
}

int64_t LeastUsefulBudget(const RunState& state) {
  const bool repeats = state.bookmark && state.progress.best;
  return StepBudget(state.options, state.plant).value_or(0) + 1 +
         (repeats ? state.kept_steps - state.bookmark->kept_steps : 0);
}

bool CanGoOn(const RunState& state) {
  // A rig's run plans to end within its budget, so it leaves no bookmark.
  return state.bookmark || (!state.plant.replayable && !state.method.empty());
}

void RaiseBudget(RunState& state, const LearnOptions& options) {
  state.options = options;
  if (!state.bookmark && state.finished && CanGoOn(state)) {
    state.bookmark = {state.progress, state.iterates, state.history_bytes,
                      state.kept_steps};
    state.bookmark->progress.stop.reset();
    state.bookmark->progress.verdict.reset();
  }
  if (!state.bookmark) return;
  const Bookmark& bookmark = *state.bookmark;
  state.progress = bookmark.progress;
  state.iterates = bookmark.iterates;
  state.history_bytes = bookmark.history_bytes;
  state.cut_steps += state.kept_steps - bookmark.kept_steps;
  state.kept_steps = bookmark.kept_steps;
  state.finished = false;
  state.assessment.reset();
  state.bookmark.reset();
}

std::vector<uint8_t> EncodeCheckpoint(const RunState& state) {
  const std::vector<uint8_t> run = json::to_cbor(json(state));
  return json::to_cbor({{"format", kFormat},
                        {"crc32", Checksum(run, state.method)},
                        {"run", json::binary(run)},
                        {"method", json::binary(state.method)}});
}

absl::StatusOr<RunState> DecodeCheckpoint(const std::string& bytes) {
  try {
    const json stored = json::from_cbor(bytes);
    if (const int format = stored.at("format");
        format < 1 || format > kFormat) {
      return BadInput("format ", format,
                      " needs another release of nlq; this "
                      "one reads up to format ",
                      kFormat);
    }
    const std::vector<uint8_t>& run = stored.at("run").get_binary();
    const std::vector<uint8_t>& method = stored.at("method").get_binary();
    if (stored.at("crc32") != Checksum(run, method)) return BadInput(kDamaged);
    json fields = json::from_cbor(run);
    std::vector<uint8_t> of_method = method;
    if (stored.at("format") == 1) MigrateFromFormat1(fields, of_method);
    auto state = fields.get<RunState>();
    state.method = std::move(of_method);
    return state;
  } catch (const json::exception&) {
    return BadInput(kDamaged);
  }
}

std::string DifferingFlag(const LearnOptions& a, const LearnOptions& b) {
  const json first = a;
  const json second = b;
  for (const auto& [key, value] : first.items()) {
    if (value == second.at(key)) continue;
    std::string flag = key == "auto_basis"  ? "--basis"
                       : key == "pid_loops" ? "--structure"
                                            : "--" + key;
    std::ranges::replace(flag, '_', '-');
    return flag;
  }
  return "";
}

}  // namespace nlq
