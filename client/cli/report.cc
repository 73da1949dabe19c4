#include "client/report/report.h"

#include <unistd.h>

#include <fstream>
#include <iostream>

#include "client/cli/command.h"

namespace nlq {
namespace {

struct ReportArguments {
  std::vector<std::string> directories;
  std::optional<std::string> out;
};

absl::Status Report(const ReportArguments& arguments) {
  if (!arguments.out && isatty(STDOUT_FILENO) == 1) {
    return BadInput(
        "the report is a web page: add --out FILE.html, or "
        "redirect it to a file");
  }
  constexpr size_t kMaxRuns = 100;
  if (arguments.directories.size() > kMaxRuns) {
    return BadInput("a report holds at most ", kMaxRuns, " runs, got ",
                    arguments.directories.size());
  }
  std::vector<ReportedRun> runs;
  for (const std::string& directory : arguments.directories) {
    NLQ_ASSIGN_OR_RETURN(runs.emplace_back(), ReadRun(directory));
  }
  NLQ_ASSIGN_OR_RETURN(const std::string page, RenderReport(runs));
  if (!arguments.out) {
    std::cout << page;
  } else if (!(std::ofstream(*arguments.out) << page << std::flush)) {
    return Failure("can't write ", *arguments.out, ": ",
                   std::generic_category().message(errno));
  }
  return absl::OkStatus();
}

const Command kReport(
    "report", "Overlay runs of learn in one web page", [](Flags flags) {
      auto arguments = std::make_shared<ReportArguments>();
      flags.Add("DIR", &arguments->directories, "The directories of the runs",
                {.required = true});
      flags.Add("--out", &arguments->out,
                "The file to write (default: standard output)");
      flags.SetExample("nlq report runs/first runs/second --out both.html");
      flags.SetAction([arguments] { return Report(*arguments); });
    });

}  // namespace
}  // namespace nlq
