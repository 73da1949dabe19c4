#include <absl/strings/ascii.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "client/cli/command.h"
#include "client/export/bench.h"
#include "client/export/controller.h"
#include "client/export/preface.h"
#include "client/export/single_precision.h"
#include "client/policy_file.h"
#include "client/run/review.h"
#include "client/run/run_directory.h"
#include "common/text.h"

namespace nlq {
namespace {

namespace fs = std::filesystem;

struct ExportArguments {
  std::string policy;
  std::optional<std::string> form;
  std::string precision = "double";
  std::optional<std::string> prefix;
  std::optional<std::string> run;
  bool force = false;
};

absl::StatusOr<CStyle> StyleOf(const ExportArguments& arguments) {
  CStyle style{
      arguments.precision == "single" ? Precision::kSingle : Precision::kDouble,
      arguments.prefix.value_or(CStyle().prefix)};
  if (arguments.form == "python" &&
      (arguments.prefix || style.precision == Precision::kSingle)) {
    return BadInput("--precision single and --prefix are for C, not Python");
  }
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (!absl::ascii_isalpha(style.prefix[0]) ||
      !std::ranges::all_of(style.prefix, fits)) {
    return BadInput(
        "--prefix: expected a letter and then letters, digits or _, got '",
        style.prefix, "'");
  }
  return style;
}

absl::Status HeedVerdict(const Verdict& verdict, bool force) {
  const std::string reason =
      verdict.reason.empty() ? "" : " (" + Printable(verdict.reason) + ")";
  if (verdict.status == Verdict::kFails && !force) {
    return Failure("this policy's verdict is 'fails'", reason,
                   "; --force exports it all the same");
  }
  if (const char* warning = ExportWarning(verdict)) {
    std::cerr << "warning: " << warning << reason << '\n';
  }
  return absl::OkStatus();
}

// For the model that it holds.
absl::StatusOr<Review> ReviewIn(const fs::path& run,
                                const StoredPolicy& stored) {
  NLQ_ASSIGN_OR_RETURN(const RunState state, ReadCheckpoint(run));
  const Description& plant = stored.plant;
  if (state.plant.Names() != plant.Names() || state.plant.dt != plant.dt ||
      state.plant.setpoint != plant.setpoint) {
    return BadInput(run.string(), " holds a run on another plant");
  }
  return ReviewPolicy(state, stored.policy);
}

// With the sentences that its source should hold.
absl::StatusOr<Realisation> CheckedSingle(const StoredPolicy& stored,
                                          const Bench& bench, bool force,
                                          std::vector<std::string>& notes) {
  NLQ_ASSIGN_OR_RETURN(SingleRealisation single,
                       RealiseInSingle(stored, bench));
  notes.push_back(single.finding + ".");
  if (single.faithful && bench.model != nullptr) return single.realisation;
  if (bench.model != nullptr && !force) {
    return Failure("float32 isn't enough for this controller. ", single.finding,
                   ". Use --precision double, or --force");
  }
  const char* warning = bench.model != nullptr
                            ? "float32 isn't enough for this controller"
                            : "with no model from a run (see --run), the "
                              "float32 loop wasn't checked";
  std::cerr << "warning: " << warning << ". " << single.finding << '\n';
  notes.push_back(absl::StrCat("WARNING: ", warning, "."));
  return single.realisation;
}

absl::StatusOr<std::string> Source(const ExportArguments& arguments,
                                   const StoredPolicy& stored,
                                   const CStyle& style, const fs::path& run) {
  if (arguments.form == "header") return ExportHeader(stored, style);
  const bool single = style.precision == Precision::kSingle;
  const bool vectors = arguments.form == "vectors" || arguments.form == "test";
  Bench bench{&stored.plant};
  const absl::StatusOr<Review> found =
      single || vectors ? ReviewIn(run, stored) : absl::CancelledError();
  if (found.ok()) {
    bench = {&stored.plant, &found->model, found->horizon};
  } else if (arguments.run && (single || vectors)) {
    return Within("--run", found.status());
  }
  std::vector<std::string> notes;
  NLQ_ASSIGN_OR_RETURN(
      const Realisation realisation,
      single ? CheckedSingle(stored, bench, arguments.force, notes)
             : Realise(stored, Precision::kDouble));
  if (arguments.form == "python") return ExportPython(stored, realisation);
  if (!vectors) return ExportC(stored, realisation, style, notes);
  NLQ_ASSIGN_OR_RETURN(const TestVectors cases,
                       MakeTestVectors(stored, realisation, bench));
  return arguments.form == "test" ? ExportSelfTest(stored, cases, style)
                                  : VectorsAsCsv(cases, stored.plant);
}

absl::Status Export(const ExportArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const CStyle style, StyleOf(arguments));
  fs::path file = PolicyPath(arguments.policy);
  NLQ_ASSIGN_OR_RETURN(const StoredPolicy stored, ReadPolicyFile(file));
  if (stored.verdict) {
    NLQ_RETURN_IF_ERROR(HeedVerdict(*stored.verdict, arguments.force));
  }
  const fs::path run = arguments.run.value_or(file.replace_filename("."));
  NLQ_ASSIGN_OR_RETURN(const std::string source,
                       Source(arguments, stored, style, run));
  std::cout << source;
  return absl::OkStatus();
}

const Command kExport(
    "export", "Print a policy as a controller in C or Python", [](Flags flags) {
      auto arguments = std::make_shared<ExportArguments>();
      flags.Add("POLICY", &arguments->policy,
                "A policy.json, or the directory of a run", {.required = true});
      flags.Add("--to", &arguments->form,
                "The source, its C header, or test vectors as CSV or as a C "
                "function",
                {.required = true,
                 .choices = {"c", "python", "header", "vectors", "test"}});
      flags.Add("--precision", &arguments->precision,
                "Of the C source; single is first checked on the run's model",
                {.choices = {"double", "single"}});
      flags.Add("--prefix", &arguments->prefix,
                "What the C names start with (default: nlq)");
      flags.Add("--run", &arguments->run,
                "The run whose model is used for that check and for test "
                "vectors (default: the policy's directory)");
      flags.Add("--force", &arguments->force,
                "Print even a policy whose verdict is 'fails', or for which "
                "single precision isn't enough");
      flags.SetExample(
          "nlq export runs/first/policy.json --to c > controller.c");
      flags.SetAction([arguments] { return Export(*arguments); });
    });

}  // namespace
}  // namespace nlq
