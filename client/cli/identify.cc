#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <filesystem>
#include <iostream>

#include "client/cli/command.h"
#include "client/logs/identification.h"
#include "client/logs/log_table.h"
#include "client/run/run_directory.h"
#include "common/expression.h"
#include "common/text.h"

namespace nlq {
namespace {

using Strings = std::vector<std::string>;

struct IdentifyArguments {
  Strings logs, validation;
  std::string actions, outputs, out;
  std::optional<double> dt;
  bool overwrite = false;
};

Strings Titles(const std::string& list) {
  Strings titles = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& title : titles) absl::StripAsciiWhitespace(&title);
  return titles;
}

Strings Names(Strings titles) {
  for (std::string& title : titles) title = NameOfColumn(title);
  return titles;
}

absl::Status IdentifyCommand(const IdentifyArguments& arguments) {
  const std::filesystem::path out = arguments.out;
  const std::filesystem::path page =
      std::filesystem::path(out).replace_extension(".html");
  if (out.stem().empty() || out == page)
    return BadInput("--out: expected a file such as model.yaml");
  for (const std::filesystem::path& path : {out, page}) {
    if (std::error_code unknown;
        !arguments.overwrite && std::filesystem::exists(path, unknown)) {
      return BadInput(
          path.string(),
          " exists; add --overwrite to replace it, or choose another --out");
    }
  }
  const Strings outputs = Titles(arguments.outputs);
  const Strings actions = Titles(arguments.actions);
  if (outputs.empty() || actions.empty())
    return BadInput("--actions and --outputs must each name a column");
  Description plant{
      .name = out.stem(), .states = Names(outputs), .actions = Names(actions)};
  NLQ_RETURN_IF_ERROR(
      Within("--actions and --outputs", ValidateNames(plant.Names())));

  NLQ_ASSIGN_OR_RETURN(const Log log, ReadLogs(arguments.logs, outputs, actions,
                                               arguments.dt.value_or(0)));
  if (log.dt == 0) {
    return BadInput(
        arguments.logs[0],
        ": no column is called time, t, timestamp or date; give the "
        "seconds between rows as --dt");
  }
  plant.dt = log.dt;
  std::optional<Log> validation;
  if (!arguments.validation.empty()) {
    NLQ_ASSIGN_OR_RETURN(
        validation, ReadLogs(arguments.validation, outputs, actions, log.dt));
  }
  NLQ_ASSIGN_OR_RETURN(const Experience experience, Experience::Of(plant, log));
  Identification found = IdentifyFromLog(experience, validation, log.rows_read);
  NLQ_RETURN_IF_ERROR(ReplaceFile(out, found.plant_file));
  NLQ_RETURN_IF_ERROR(ReplaceFile(page, found.page));
  found.summary.insert(found.summary.end(), {{"model", out}, {"plot", page}});
  for (const auto& [label, text] : found.summary) {
    std::cout << absl::StrFormat("%-22s%s\n", label, Printable(text));
  }
  return absl::OkStatus();
}

const Command kIdentifyCommand(
    "identify", "Fit a plant file to logs", [](Flags flags) {
      auto arguments = std::make_shared<IdentifyArguments>();
      const Flags::Rules required{.required = true};
      flags.Add("LOG", &arguments->logs, "CSV files with a row for each sample",
                required);
      flags.Add("--actions", &arguments->actions,
                "The columns that were set, as A,B", required);
      flags.Add("--outputs", &arguments->outputs,
                "The columns that were measured, as X,Y", required);
      flags.Add("--out", &arguments->out,
                "The plant file to write; a page of plots goes beside it",
                required);
      flags.Add("--dt", &arguments->dt,
                "The sample time in seconds (default: from the time column)",
                {.positive = true});
      flags.Add("--validate", &arguments->validation,
                "Logs to test the model on (default: the last quarter)");
      flags.Add("--overwrite", &arguments->overwrite,
                "Replace those two files");
      flags.SetExample(
          "nlq identify log.csv --actions heater --outputs temperature --out "
          "model.yaml");
      flags.SetAction([arguments] { return IdentifyCommand(*arguments); });
    });

}  // namespace
}  // namespace nlq
