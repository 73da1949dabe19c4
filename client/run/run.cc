#include "client/run/run.h"

#include <nlohmann/json.hpp>

#include "client/learn/basis_check.h"
#include "client/learn/methods.h"
#include "client/run/history.h"

namespace nlq {
namespace {

Stop OutOfBudget(const Progress& progress, const absl::Status& cause) {
  if (progress.best) {
    return {.reason = "reached --max-steps", .for_lack_of_steps = true};
  }
  return {.success = false,
          .reason = absl::StrCat("--max-steps was spent before there was a "
                                 "stable policy (",
                                 cause.message(),
                                 "); raise it, or give a policy with --start"),
          .for_lack_of_steps = true};
}

Bookmark Here(const RunState& state) {
  return {state.progress, state.iterates, state.history_bytes,
          state.kept_steps};
}

// The closing assessment is the last iteration, so it too can be resumed.
absl::Status Finish(const MethodEntry& entry, EpisodeRunner& runner,
                    RunState& state) {
  Progress& progress = state.progress;
  if (progress.best) {
    NLQ_ASSIGN_OR_RETURN(
        state.assessment,
        Assess(runner, state.options.seed, progress, entry.may_fall_back));
    if (!state.assessment && !state.bookmark) state.bookmark = Here(state);
  }
  if (state.assessment && entry.add_forecasts != nullptr &&
      !state.method.empty()) {
    NLQ_RETURN_IF_ERROR(entry.add_forecasts(
        state.plant, nlohmann::json::from_cbor(state.method),
        *state.assessment));
    if (const auto cost = state.assessment->result.SharpCost()) {
      progress.cost = cost;
    }
  }
  if (!state.bookmark) state.method.clear();
  state.finished = true;
  return absl::OkStatus();
}

absl::Status Advance(Method& method, EpisodeRunner& runner, RunState& state) {
  const LearnOptions& options = state.options;
  if (!state.progress.start && options.start && options.basis &&
      !options.basis->empty()) {
    NLQ_RETURN_IF_ERROR(TryBasisAtStarts(runner, *options.start, options.seed));
  }
  Progress advanced = state.progress;
  const absl::Status status = method.Advance(runner, advanced);
  if (absl::IsOutOfRange(status)) {
    advanced = state.progress;
    advanced.stop = OutOfBudget(advanced, status);
  } else {
    NLQ_RETURN_IF_ERROR(status);
    ++advanced.iteration;
  }
  if (advanced.stop && advanced.stop->for_lack_of_steps) {
    state.bookmark = Here(state);
  } else {
    state.method = nlohmann::json::to_cbor(method.Save());
  }
  state.progress = std::move(advanced);
  return absl::OkStatus();
}

std::string ResultLine(const RunState& state) {
  const Progress& progress = state.progress;
  return progress.best ? HistoryLine(state, *progress.best, progress.cost) : "";
}

// The history's lines for the iteration that led from `before` to `state`.
std::string NewLines(const Progress& before, RunState& state) {
  const Progress& now = state.progress;
  if (state.finished) return ResultLine(state);
  std::string lines;
  const bool started = now.start && !before.start;
  if (started) {
    lines = HistoryLine(state, *now.start,
                        now.iterate == now.start ? now.cost : std::nullopt);
  }
  const bool moved = now.iterate != (started ? now.start : before.iterate);
  if (now.iterate && (moved || (!started && !now.stop))) {
    ++state.iterates;
    lines += HistoryLine(state, *now.iterate, now.cost);
  }
  return lines;
}

// The checkpoint is the commit: lines appended without it are dropped on
// resuming, and the policy is written again from it.
absl::Status Commit(RunDirectory& directory, RunState next, RunState& state) {
  const std::string lines = NewLines(state.progress, next);
  NLQ_RETURN_IF_ERROR(directory.AppendHistory(lines));
  next.history_bytes += std::ssize(lines);
  NLQ_RETURN_IF_ERROR(directory.WriteCheckpoint(next));
  const bool improved = next.progress.best != state.progress.best;
  state = std::move(next);
  return improved || state.finished ? directory.WritePolicy(state)
                                    : absl::OkStatus();
}

absl::Status Pause(RunDirectory& directory, const EpisodeRunner& runner,
                   const absl::Status& cause, RunState& state) {
  state.cut_steps += runner.steps() - state.kept_steps;
  state.pause =
      absl::IsCancelled(cause) ? "interrupted" : std::string(cause.message());
  NLQ_RETURN_IF_ERROR(directory.WriteCheckpoint(state));
  NLQ_RETURN_IF_ERROR(directory.WritePolicy(state));
  NLQ_RETURN_IF_ERROR(directory.AppendHistory(ResultLine(state)));
  return cause;
}

}  // namespace

absl::Status Learn(Plant& plant, RunDirectory& directory, RunState& state,
                   const RunObserver& observer) {
  NLQ_ASSIGN_OR_RETURN(const MethodEntry* entry,
                       FindMethod(state.options.method));
  const std::unique_ptr<Method> method = entry->make(state.options);
  if (!state.method.empty()) {
    method->Load(nlohmann::json::from_cbor(state.method));
  }
  state.pause.clear();
  NLQ_RETURN_IF_ERROR(directory.Rewind(state));
  EpisodeRunner runner(
      plant,
      state.options.max_steps.value_or(EpisodeRunner::kNoBudget) -
          state.cut_steps,
      [&] { return !observer.meanwhile(runner.steps() + state.cut_steps); });
  runner.set_steps(state.kept_steps);
  while (!state.finished) {
    RunState next = state;
    absl::Status status = absl::CancelledError();
    if (observer.before_iteration(state)) {
      status = state.progress.stop ? Finish(*entry, runner, next)
                                   : Advance(*method, runner, next);
    }
    if (!status.ok()) return Pause(directory, runner, status, state);
    next.kept_steps = runner.steps();
    NLQ_RETURN_IF_ERROR(Commit(directory, std::move(next), state));
  }
  return absl::OkStatus();
}

}  // namespace nlq
