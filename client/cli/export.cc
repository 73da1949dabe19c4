#include <iostream>
#include <memory>

#include "client/cli/command.h"
#include "client/export/controller.h"
#include "client/export/preface.h"
#include "client/policy_file.h"
#include "common/text.h"

namespace nlq {
namespace {

struct ExportArguments {
  std::string policy_file;
  std::optional<std::string> language;
  bool force = false;
};

absl::Status Export(const ExportArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const StoredPolicy stored,
                       ReadPolicyFile(arguments.policy_file));
  if (const std::optional<Verdict>& verdict = stored.verdict) {
    const std::string reason =
        verdict->reason.empty() ? "" : " (" + Printable(verdict->reason) + ")";
    if (verdict->status == Verdict::kFails && !arguments.force) {
      return Failure("this policy's verdict is 'fails'", reason,
                     "; --force exports it all the same");
    }
    if (const char* warning = ExportWarning(*verdict)) {
      std::cerr << "warning: " << warning << reason << '\n';
    }
  }
  NLQ_ASSIGN_OR_RETURN(const std::string source, arguments.language == "c"
                                                     ? ExportC(stored)
                                                     : ExportPython(stored));
  std::cout << source;
  return absl::OkStatus();
}

const Command kExport(
    "export", "Print a policy as a controller in C or Python", [](Flags flags) {
      auto arguments = std::make_shared<ExportArguments>();
      flags.Add("POLICY", &arguments->policy_file, "A policy.json",
                {.required = true});
      flags.Add("--to", &arguments->language, "The language",
                {.required = true, .choices = {"c", "python"}});
      flags.Add("--force", &arguments->force,
                "Print even a policy whose verdict is 'fails'");
      flags.SetExample(
          "nlq export runs/first/policy.json --to c > controller.c");
      flags.SetAction([arguments] { return Export(*arguments); });
    });

}  // namespace
}  // namespace nlq
