#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "client/cli/command.h"
#include "client/cli/connection_flags.h"
#include "client/learn/budget.h"
#include "client/learn/methods.h"
#include "client/logs/run_data.h"
#include "client/report/report.h"
#include "client/run/display.h"
#include "client/run/interrupt.h"
#include "client/run/request.h"
#include "client/run/run.h"
#include "client/run/summary.h"
#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

struct LearnArguments {
  ConnectionFlags connection;
  LearnRequest request;
  std::string out;
  bool resume = false;
  bool overwrite = false;
};

// The run to go on with, if there is one.
absl::StatusOr<std::optional<RunState>> EarlierRun(
    const LearnArguments& arguments, const RunDirectory& directory) {
  const bool resumable = directory.Has(kCheckpointFile);
  if (arguments.resume && resumable) return ReadCheckpoint(directory.path());
  if (!arguments.overwrite &&
      std::ranges::any_of(
          std::array{kCheckpointFile, kPolicyFile, kHistoryFile, kReportFile,
                     kModelFile},
          [&](const char* name) { return directory.Has(name); })) {
    return BadInput(arguments.out, " holds an earlier run",
                    resumable ? "; add --resume to go on with it or"
                              : " with no checkpoint; add",
                    " --overwrite to replace it, or choose another --out");
  }
  if (arguments.resume) {
    std::cerr << "there is no checkpoint to resume, so this is a new run\n";
  }
  return std::nullopt;
}

// The command for a shell, with these flags.
std::string CommandLine(const LearnArguments& arguments,
                        const std::vector<std::string>& flags) {
  return absl::StrCat("nlq learn ", ShellLine(arguments.connection.Words()),
                      " ", ShellLine({"--out", arguments.out}), " ",
                      ShellLine(flags));
}

absl::StatusOr<RunState> NewRun(const LearnArguments& arguments,
                                const Description& plant) {
  RunState state{.plant = plant};
  NLQ_ASSIGN_OR_RETURN(
      state.options,
      arguments.request.Apply({.method = AllMethods()[0].name}, plant));
  NLQ_RETURN_IF_ERROR(LoadKnownRows(state));
  state.command =
      CommandLine(arguments, arguments.request.Words(state.options));
  return state;
}

// Puts back each limit of `options` that is larger than in the run, and returns
// the flags that raised them. On a rig they may also replace the default.
std::vector<std::string> TakeRaisedLimits(const LearnRequest& request,
                                          const RunState& state,
                                          LearnOptions& options) {
  std::vector<std::string> flags;
  const auto take = [&](const char* flag, auto limit, const auto& typed) {
    const auto& before = state.options.*limit;
    if (!(options.*limit > before) || (!before && state.plant.replayable))
      return;
    options.*limit = before;
    flags.insert(flags.end(), {flag, absl::StrCat(*typed)});
  };
  take("--max-steps", &LearnOptions::max_steps, request.max_steps);
  take("--max-time", &LearnOptions::max_time, request.max_time);
  take("--max-episodes", &LearnOptions::max_episodes, request.max_episodes);
  return flags;
}

absl::StatusOr<RunState> ResumedRun(const LearnArguments& arguments,
                                    RunState state, const Description& plant) {
  if (!IsSamePlant(state.plant, plant)) {
    return Failure("can't resume: the plant has changed since the run in ",
                   arguments.out,
                   " began. Serve the earlier plant, or begin a "
                   "new run with --start and this one's policy");
  }
  NLQ_ASSIGN_OR_RETURN(const LearnOptions options,
                       arguments.request.Apply(state.options, plant));
  LearnOptions others = options;
  const std::vector<std::string> raised =
      TakeRaisedLimits(arguments.request, state, others);
  if (const std::string flag = DifferingFlag(state.options, others);
      !flag.empty()) {
    const bool lowered =
        (flag == "--max-steps" && state.options.max_steps) ||
        (flag == "--max-time" && state.options.max_time) ||
        (flag == "--max-episodes" && state.options.max_episodes);
    return BadInput("can't resume with another ", flag,
                    lowered ? " unless it is larger" : "",
                    "; leave it out. The run began as: ", state.command);
  }
  if (raised.empty()) return state;
  if (state.finished && !CanGoOn(state)) {
    std::cerr << "this run has finished and can't use more steps; to refine "
                 "its policy, give that to a new run as --start\n";
    return state;
  }
  const std::optional<int64_t> steps = StepBudget(options, plant);
  const int64_t least =
      std::max(LeastUsefulBudget(state), state.plant_steps() + 1);
  if (steps != StepBudget(state.options, plant) && steps < least) {
    return BadInput(steps == options.max_steps
                        ? "--max-steps must be"
                        : "--max-time must allow a number of steps of",
                    " at least ", least,
                    " to get further, since the iteration that the budget cut "
                    "is repeated");
  }
  if (options.max_episodes && *options.max_episodes < state.episodes) {
    return BadInput("--max-episodes must be above the ", state.episodes,
                    " that the run has used");
  }
  RaiseBudget(state, options);
  absl::StrAppend(
      &state.command, "; ",
      CommandLine(arguments, Join({std::string("--resume")}, raised)));
  return state;
}

absl::Status LearnUntilInterrupted(Plant& plant, RunDirectory& directory,
                                   RunState& state) {
  // A simulator gets a moment to finish its iteration, so that no step is
  // wasted. What may be hardware is let go at once.
  const std::chrono::milliseconds grace(state.plant.replayable ? 300 : 0);
  if (!state.finished) {
    std::cerr << DescribeBudget(state.options, state.plant, KnownRows(state))
              << '\n';
  }
  ProgressDisplay display;
  CatchInterrupts();
  const auto before_iteration = [&](const RunState& latest) {
    display.Show(latest);
    return !Interrupted();
  };
  const auto meanwhile = [&](int64_t plant_steps) {
    display.Tick(plant_steps);
    return !Interrupted(grace);
  };
  return Learn(plant, directory, state, {before_iteration, meanwhile});
}

absl::Status WriteReport(const absl::StatusOr<ReportedRun>& run,
                         RunDirectory& directory) {
  NLQ_RETURN_IF_ERROR(run.status());
  NLQ_ASSIGN_OR_RETURN(const std::string page, RenderReport({&*run, 1}));
  return directory.Replace(kReportFile, page);
}

void PrintSummary(const RunState& state, const std::optional<Review>& review,
                  const RunDirectory& directory, bool has_report) {
  std::vector<SummaryLine> lines = Summarise(state, review);
  if (state.progress.best) {
    lines.push_back({"policy", directory.path() / kPolicyFile});
  }
  if (directory.Has(kModelFile)) {
    lines.push_back({"model", directory.path() / kModelFile});
  }
  if (has_report) lines.push_back({"report", directory.path() / kReportFile});
  for (const auto& [label, text] : lines) {
    std::cout << absl::StrFormat("%-22s%s\n", label, Printable(text));
  }
}

// Leaves the report and the summary of a run that ended with `status`.
absl::Status Conclude(const absl::Status& status, const RunState& state,
                      RunDirectory& directory) {
  const bool saved = status.ok() || !state.pause.empty();
  absl::Status reported;
  if (saved) {
    const absl::StatusOr<ReportedRun> run = ReadRun(directory.path());
    reported = WriteReport(run, directory);
    const bool has_report = reported.ok();
    reported.Update(WriteModel(
        state, run.ok() && run->review ? &run->review->model : nullptr,
        directory));
    PrintSummary(state, run.ok() ? run->review : std::nullopt, directory,
                 has_report);
  }
  const char* const ready = "the run is saved: add --resume to go on with it";
  if (absl::IsCancelled(status) && Interrupted()) {
    if (!state.progress.best) {
      return Failure("interrupted before there was a policy; ", ready);
    }
    std::cerr << ready << '\n';
    return reported;
  }
  if (status.ok()) {
    const Verdict verdict = state.verdict();
    return verdict.status == Verdict::kFails ? Failure(verdict.reason)
                                             : reported;
  }
  // The method's own finding would only be reached again.
  const bool final = saved && (absl::IsFailedPrecondition(status) ||
                               absl::IsInvalidArgument(status));
  if (final || !directory.Has(kCheckpointFile)) return status;
  return Failure(status.message(), "; ", ready);
}

absl::Status LearnCommand(const LearnArguments& arguments) {
  if (arguments.resume && arguments.overwrite) {
    return BadInput(
        "--resume keeps an earlier run and --overwrite replaces "
        "it: give one or the other");
  }
  if (arguments.out.empty()) return BadInput("--out: expected a directory");
  if (!arguments.resume) {
    NLQ_RETURN_IF_ERROR(arguments.request.Check(
        arguments.request.method.value_or(AllMethods()[0].name)));
  }
  NLQ_ASSIGN_OR_RETURN(const auto plant, arguments.connection.Connect());
  NLQ_ASSIGN_OR_RETURN(const auto directory, RunDirectory::Open(arguments.out));
  NLQ_ASSIGN_OR_RETURN(std::optional<RunState> earlier,
                       EarlierRun(arguments, *directory));
  NLQ_ASSIGN_OR_RETURN(
      RunState state,
      earlier ? ResumedRun(arguments, *std::move(earlier), plant->description())
              : NewRun(arguments, plant->description()));
  const absl::Status status = LearnUntilInterrupted(*plant, *directory, state);
  return Conclude(status, state, *directory);
}

const Command kLearn("learn", "Learn a policy for a plant", [](Flags flags) {
  auto arguments = std::make_shared<LearnArguments>();
  arguments->connection.Declare(flags);
  flags.Add("--out", &arguments->out,
            "The directory for the policy, history, checkpoint and report",
            {.required = true});
  arguments->request.Declare(flags);
  arguments->connection.DeclareVia(flags);
  flags.Add("--resume", &arguments->resume,
            "Go on with the run in --out, under its own options or a larger "
            "budget");
  flags.Add("--overwrite", &arguments->overwrite, "Replace the run in --out");
  flags.SetExample("nlq learn 127.0.0.1:50051 --out runs/first");
  flags.SetAction([arguments] { return LearnCommand(*arguments); });
});

}  // namespace
}  // namespace nlq
