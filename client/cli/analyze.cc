#include <absl/strings/str_format.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/command.h"
#include "client/policy_file.h"
#include "client/report/analysis.h"
#include "client/run/run_directory.h"
#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

using Json = nlohmann::ordered_json;
using Cells = std::vector<std::string>;

struct AnalyzeArguments {
  std::string run;
  std::optional<std::string> policy;
  bool json = false;
};

std::string Number(const Json& value, const char* if_null = "inf") {
  return value.is_null() ? if_null
                         : absl::StrFormat("%.4g", value.get<double>());
}

// After a blank line, with the first column to the left.
void PrintTable(const std::vector<Cells>& rows) {
  std::vector<int> widths(rows[0].size());
  for (const Cells& row : rows) {
    for (size_t k = 0; k < row.size(); ++k)
      widths[k] = std::max(widths[k], static_cast<int>(row[k].size()));
  }
  std::cout << '\n';
  for (const Cells& row : rows) {
    std::string line = absl::StrFormat("%-*s", widths[0], row[0]);
    for (size_t k = 1; k < row.size(); ++k)
      absl::StrAppendFormat(&line, "  %*s", widths[k], row[k]);
    std::cout << Printable(line) << '\n';
  }
}

void PrintMargins(const Json& analysis, const std::string& time) {
  std::vector<Cells> rows = {{"margins at", "gain fall (dB)", "gain rise (dB)",
                              "phase (deg)", "delay (" + time + ")", "disk",
                              "peak sensitivity"}};
  for (const Json& actuator : analysis["actuators"]) {
    Cells values = {actuator["name"]};
    Cells least = {"  least"};
    Cells most = {"  most"};
    const Json& range = actuator["range"];
    for (const char* key :
         {"gain_fall_db", "gain_rise_db", "phase_margin_deg", "delay_margin",
          "disk_margin", "peak_sensitivity"}) {
      values.push_back(Number(actuator[key]));
      if (range.is_null()) continue;
      least.push_back(Number(range[key][0]));
      most.push_back(Number(range[key][1]));
    }
    rows.push_back(values);
    if (!range.is_null()) rows = Join(rows, {least, most});
  }
  PrintTable(rows);
  if (analysis["range"].is_null()) return;
  std::cout << (analysis["plant_varies"]
                    ? "The plant varies: the least and the most are over "
                      "linear fits to single episodes.\n"
                    : "The least and the most are over other models that the "
                      "data allow.\n");
}

void PrintPoles(const Json& analysis, const std::string& frequency) {
  std::vector<Cells> rows = {{"closed-loop pole", "modulus", "damping",
                              "frequency (" + frequency + ")"}};
  for (size_t k = 0; k < analysis["poles"].size(); ++k) {
    const Complex pole(analysis["poles"][k][0], analysis["poles"][k][1]);
    if (pole.imag() < 0) continue;
    rows.push_back(
        {absl::StrFormat("% .5f", pole.real()) +
             (pole.imag() > 0 ? absl::StrFormat(" +/- %.5fi", pole.imag())
                              : ""),
         absl::StrFormat("%.5f", std::abs(pole)),
         Number(analysis["damping"][k]),
         Number(analysis["natural_frequencies"][k])});
  }
  PrintTable(rows);
  if (analysis["marginal_poles"] > 0) {
    std::cout << "A pole that the data can't tell from the unit circle is "
                 "taken for a "
                 "lasting disturbance, such as a load.\n";
  }
}

void PrintSteps(const Json& analysis, const std::string& time) {
  std::vector<Cells> rows = {{"a step of 1 in", "output", "peak",
                              "overshoot (%)", "settling time (" + time + ")",
                              "final error"}};
  for (const Json& step : analysis["steps"]) {
    const Json& overshoot = step["overshoot"];
    rows.push_back(
        {absl::StrCat(step["input"].get<std::string>(), " (",
                      step["kind"].get<std::string>(), ")"),
         step["output"], Number(step["peak"]),
         overshoot.is_null()
             ? ""
             : absl::StrFormat("%.1f", 100 * overshoot.get<double>()),
         Number(step["settling_time"], "never"), Number(step["final_error"])});
  }
  if (rows.size() > 1) PrintTable(rows);
}

void Print(const Json& analysis) {
  const bool timed = !analysis["model"]["dt"].is_null();
  const std::string time = timed ? "s" : "steps";
  if (analysis["stable"]) {
    std::cout << "On the run's model, the loop is stable at the setpoint.\n";
    PrintMargins(analysis, time);
  } else {
    std::cout << "On the run's model, the loop is unstable at the setpoint, so "
                 "it has no margins.\n";
  }
  PrintPoles(analysis, timed ? "rad/s" : "rad/step");
  PrintSteps(analysis, time);
}

absl::Status Analyze(const AnalyzeArguments& arguments) {
  const std::filesystem::path run = arguments.run;
  NLQ_ASSIGN_OR_RETURN(const RunState state, ReadCheckpoint(run));
  if (!state.progress.best && !arguments.policy)
    return Failure(arguments.run, ": the run has no policy to analyse");
  NLQ_ASSIGN_OR_RETURN(
      const Policy policy,
      ReadPolicyFor(arguments.policy.value_or(run / kPolicyFile), state.plant));
  const absl::StatusOr<Review> review = ReviewPolicy(state, policy);
  if (!review.ok())
    return Failure(arguments.run, ": ", review.status().message());
  const Json analysis = AnalysisToJson(*review, StepsOf(*review));
  if (arguments.json) {
    std::cout << analysis.dump(-1, ' ', true, Json::error_handler_t::replace)
              << '\n';
  } else {
    Print(analysis);
  }
  return absl::OkStatus();
}

const Command kAnalyze(
    "analyze", "Print a run's poles, margins and step responses",
    [](Flags flags) {
      auto arguments = std::make_shared<AnalyzeArguments>();
      flags.Add("RUN", &arguments->run, "The directory of a run of learn",
                {.required = true});
      flags.Add("--policy", &arguments->policy,
                "Analyse this policy file on the run's model instead");
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample("nlq analyze runs/first");
      flags.SetAction([arguments] { return Analyze(*arguments); });
    });

}  // namespace
}  // namespace nlq
