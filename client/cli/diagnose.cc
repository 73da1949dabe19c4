#include <absl/strings/str_split.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/command.h"
#include "client/cli/policy_flags.h"
#include "client/diagnose/diagnosis.h"
#include "common/text.h"

namespace nlq {
namespace {

using Json = nlohmann::ordered_json;

// Of the states and actions in one batch of recorded episodes.
constexpr int64_t kMaxRecordedNumbers = 20'000'000;

struct DiagnoseArguments {
  PolicyFlags trial;
  std::optional<int> episodes;
  bool json = false;
};

const char* Name(Judgement verdict) {
  constexpr const char* kNames[] = {"measured", "holds", "unclear", "fails"};
  return kNames[static_cast<int>(verdict)];
}

Json ToJson(const auto& value) { return value; }

Json ToJson(const Matrix& matrix) {
  Json rows = Json::array();
  for (const auto& row : matrix.rowwise()) rows.push_back(ToRows(row));
  return rows;
}

void PrintFindingsAsJson(const std::vector<Finding>& findings,
                         int64_t plant_steps) {
  Json json;
  for (const Finding& finding : findings) {
    Json& entry = json[finding.key] = {{"verdict", Name(finding.verdict)},
                                       {"text", Printable(finding.text)}};
    for (const auto& [key, value] : finding.values) {
      entry[key] =
          std::visit([](const auto& held) { return ToJson(held); }, value);
    }
  }
  json["plant_steps"] = plant_steps;
  std::cout << json.dump(2) << '\n';
}

void PrintFindings(const std::vector<Finding>& findings, int64_t plant_steps) {
  constexpr size_t kLineWidth = 68;
  for (const Finding& finding : findings) {
    std::cout << absl::StrFormat("%-10s%s", Name(finding.verdict),
                                 finding.title);
    size_t used = kLineWidth;
    for (const absl::string_view word :
         absl::StrSplit(Printable(finding.text), ' ')) {
      // Each character has one byte that isn't a UTF-8 continuation.
      const size_t width = std::ranges::count_if(
          word, [](char byte) { return (byte & 0xC0) != 0x80; });
      used += 1 + width;
      if (used > kLineWidth) {
        std::cout << "\n         ";
        used = width;
      }
      std::cout << ' ' << word;
    }
    std::cout << "\n\n";
  }
  std::cout << "These are estimates from " << plant_steps
            << " plant steps, not certificates.\n";
}

absl::Status Run(const DiagnoseArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const PolicyOnPlant trial, arguments.trial.Open());
  const Description& plant = trial.plant->description();
  if (trial.policy.memory.size() > 0) {
    return BadInput(
        "this policy has memory, and the paper's conditions are for a static "
        "one");
  }
  const int64_t most =
      kMaxRecordedNumbers / (trial.horizon + 1) / (plant.n() + plant.p());
  if (most < 2) return BadInput("--horizon: episodes are too long to record");
  // A plant that can't replay may be a rig, which episodes wear out.
  const int episodes = arguments.episodes.value_or(
      std::min<int64_t>(plant.replayable ? 100 : 8, most));
  if (episodes < 2 || episodes > most) {
    return BadInput("--episodes: expected 2 to ", most,
                    " at this horizon, got ", episodes);
  }
  EpisodeRunner runner(*trial.plant);
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<Finding> findings,
      Diagnose(runner, trial.policy, {trial.seed, trial.horizon, episodes}));
  (arguments.json ? PrintFindingsAsJson : PrintFindings)(findings,
                                                         runner.steps());
  return absl::OkStatus();
}

const Command kDiagnose(
    "diagnose", "Estimate which of the paper's conditions hold",
    [](Flags flags) {
      auto arguments = std::make_shared<DiagnoseArguments>();
      arguments->trial.Declare(flags);
      flags.Add("--episodes", &arguments->episodes,
                "How many for each measurement; by default 100, or 8 on a "
                "plant whose seeds don't replay");
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample("nlq diagnose 127.0.0.1:50051 runs/first/policy.json");
      flags.SetAction([arguments] { return Run(*arguments); });
    });

}  // namespace
}  // namespace nlq
