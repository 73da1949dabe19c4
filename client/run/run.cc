#include "client/run/run.h"

#include <nlohmann/json.hpp>

#include "client/identify/linear_fit.h"
#include "client/learn/budget.h"
#include "client/learn/excitation.h"
#include "client/learn/methods.h"
#include "client/math/interruption.h"
#include "client/run/history.h"
#include "client/run/sturdiness.h"
#include "common/random.h"

namespace nlq {
namespace {

// The flag of the limit that is most nearly spent.
std::string TightestLimit(const EpisodeRunner& runner, const RunState& state) {
  const auto share = [](int64_t used, int64_t left) {
    return static_cast<double>(used) / static_cast<double>(used + left);
  };
  const std::optional<int64_t> steps = StepBudget(state.options, state.plant);
  if (state.options.max_episodes &&
      (!steps || share(runner.episodes(), runner.episodes_left()) >
                     share(runner.steps(), runner.steps_left()))) {
    return "--max-episodes";
  }
  return steps == state.options.max_steps ? "--max-steps" : "--max-time";
}

void StopForLackOfSteps(const absl::Status& cause, const std::string& limit,
                        RunState& state) {
  Progress& progress = state.progress;
  if (!progress.best && state.options.start) {
    progress.start = progress.iterate = progress.best = state.options.start;
    progress.horizon = state.options.horizon.value_or(state.plant.horizon);
  }
  progress.stop =
      Stop{.reason = progress.best
                         ? "reached " + limit
                         : absl::StrCat(
                               limit, " was spent before there was a policy (",
                               cause.message(),
                               "); raise it, or give a policy with --start"),
           .for_lack_of_steps = true};
}

// Before a start acts on the plant with terms that it has never had.
absl::Status TryBasisAtStarts(EpisodeRunner& runner,
                              const LearnOptions& options) {
  const auto draws = static_cast<int>(std::min<int64_t>(
      runner.description().replayable ? 8 : 1, runner.steps_left()));
  const std::vector<std::string> terms =
      OutputTerms(runner.description(), *options.start);
  if (draws == 0 || terms.empty()) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(
      const Matrix starts,
      DrawStarts(runner,
                 EpisodeSeeds(DeriveSeed(options.seed, 0x62617369), 0, draws)));
  return ExpectFiniteBasis(runner.description(), terms, starts);
}

Bookmark Here(const RunState& state) {
  return {state.progress, state.iterates, state.history_bytes,
          state.kept_steps};
}

// The closing assessment, of the best policy with its margins.
absl::Status AssessSturdy(Method& method, EpisodeRunner& runner,
                          const Model* model, RunState& state) {
  Progress& progress = state.progress;
  if (model != nullptr) MakeSturdy(*model, state);
  const std::optional<Policy> start = progress.start;
  // A start that is cheaper is no rival if it may lack the margins.
  if (RequiresMargins(state.options)) progress.start = progress.best;
  NLQ_ASSIGN_OR_RETURN(state.assessment,
                       method.Assess(runner, state.options, progress));
  progress.start = start;
  // The assessment may have fallen back on another policy.
  const std::optional<std::string> unmet = UnmetMargins(model, state);
  if (!unmet) return absl::OkStatus();
  Verdict& verdict = *progress.verdict;
  if (verdict.status == Verdict::kConverged ||
      verdict.status == Verdict::kWorks) {
    verdict = {Verdict::kWorks, "it holds, but " + *unmet};
  } else {
    progress.policy_notes.push_back(*unmet);
  }
  return absl::OkStatus();
}

// The closing assessment is the last iteration, so it too can be resumed.
absl::Status Finish(Method& method, EpisodeRunner& runner, RunState& state) {
  Progress& progress = state.progress;
  const Bookmark before = Here(state);
  const Model* model = nullptr;
  if (progress.best && progress.horizon > 0) {
    NLQ_ASSIGN_OR_RETURN(model, method.FittedModel(state.plant));
    NLQ_RETURN_IF_ERROR(AssessSturdy(method, runner, model, state));
  } else {
    progress.verdict = {progress.best ? Verdict::kUntried : Verdict::kFails,
                        progress.stop->reason};
  }
  const bool cut_short =
      !state.assessment || progress.verdict->status == Verdict::kUntried;
  if (cut_short && !state.bookmark &&
      (state.options.max_episodes || StepBudget(state.options, state.plant)))
    state.bookmark = before;
  // The data behind a model are kept, for analysis, --data and a larger budget.
  if (!state.bookmark && model == nullptr &&
      state.options.method != AllMethods()[0].name)
    state.method.clear();
  state.finished = true;
  return absl::OkStatus();
}

absl::Status Advance(Method& method, EpisodeRunner& runner, RunState& state) {
  const LearnOptions& options = state.options;
  if (!state.progress.start && options.start && options.basis &&
      !options.basis->empty()) {
    NLQ_RETURN_IF_ERROR(TryBasisAtStarts(runner, options));
  }
  Progress advanced = state.progress;
  const absl::Status status = method.Advance(runner, advanced);
  if (absl::IsOutOfRange(status)) {
    state.bookmark = Here(state);
    StopForLackOfSteps(status, TightestLimit(runner, state), state);
    // It may have got some way, which a resumed run wouldn't know of.
    if (!state.method.empty())
      method.Load(nlohmann::json::from_cbor(state.method));
    return absl::OkStatus();
  }
  NLQ_RETURN_IF_ERROR(status);
  ++advanced.iteration;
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
  // Until the end, the latest estimate may be of another policy, or a model's.
  return progress.best
             ? HistoryLine(state, *progress.best,
                           state.assessment ? progress.cost : std::nullopt)
             : "";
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
  Cancelled cancelled;
  EpisodeRunner runner(plant,
                       StepBudget(state.options, state.plant)
                               .value_or(EpisodeRunner::kNoBudget) -
                           state.cut_steps,
                       [&] { return cancelled(); });
  cancelled = [&] {
    return !observer.meanwhile(runner.steps() + state.cut_steps);
  };
  runner.set_steps(state.kept_steps);
  runner.LimitEpisodes(state.episodes, state.options.max_episodes.value_or(
                                           EpisodeRunner::kNoBudget));
  while (!state.finished) {
    RunState next = state;
    absl::Status status = absl::CancelledError();
    if (observer.before_iteration(state)) {
      const InterruptionScope scope(cancelled);
      try {
        status = state.progress.stop ? Finish(*method, runner, next)
                                     : Advance(*method, runner, next);
      } catch (const Interruption&) {
        status = absl::CancelledError();
      }
    }
    state.episodes = next.episodes = runner.episodes();
    if (!status.ok()) return Pause(directory, runner, status, state);
    next.kept_steps = runner.steps();
    NLQ_RETURN_IF_ERROR(Commit(directory, std::move(next), state));
  }
  return absl::OkStatus();
}

}  // namespace nlq
