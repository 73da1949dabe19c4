#include <iostream>
#include <memory>

#include "client/cli/command.h"
#include "client/export/controller.h"
#include "client/policy_file.h"

namespace nlq {
namespace {

struct ExportArguments {
  std::string policy_file;
  std::optional<std::string> language;
};

absl::Status Export(const ExportArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const StoredPolicy stored,
                       ReadPolicyFile(arguments.policy_file));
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
      flags.SetExample(
          "nlq export runs/first/policy.json --to c > controller.c");
      flags.SetAction([arguments] { return Export(*arguments); });
    });

}  // namespace
}  // namespace nlq
