#include <algorithm>
#include <iostream>

#include "client/check/conformance.h"
#include "client/cli/command.h"
#include "client/cli/connection_flags.h"

namespace nlq {
namespace {

struct CheckArguments {
  ConnectionFlags connection;
  double max_latency = 30;
};

absl::Status Check(const CheckArguments& arguments) {
  constexpr double kLongestWait = 1e6;  // Longer ones overflow a clock.
  NLQ_ASSIGN_OR_RETURN(const ConnectOptions options,
                       arguments.connection.Options());
  NLQ_ASSIGN_OR_RETURN(
      const Findings findings,
      CheckConformance(options, std::min(arguments.max_latency, kLongestWait)));
  std::cout << findings.Report();
  return findings.Summary();
}

const Command kCheck(
    "check", "Test a plant server against the protocol", [](Flags flags) {
      auto arguments = std::make_shared<CheckArguments>();
      arguments->connection.Declare(flags);
      flags.Add("--max-latency", &arguments->max_latency,
                "Seconds to wait for each reply", {.positive = true});
      flags.SetExample("nlq check 127.0.0.1:50051");
      flags.SetAction([arguments] { return Check(*arguments); });
    });

}  // namespace
}  // namespace nlq
