#include <iostream>

#include "client/cli/command.h"
#include "client/cli/connection_flags.h"
#include "common/rpc/channel.h"

namespace nlq {
namespace {

absl::Status Health(const ConnectionFlags& connection) {
  NLQ_ASSIGN_OR_RETURN(ConnectOptions options, connection.Options());
  options.token.clear();  // The health service asks for none.
  NLQ_ASSIGN_OR_RETURN(const auto channel, OpenChannel(options));
  const absl::Status status =
      CheckHealth(channel, options.wait_seconds, NeverCancelled);
  if (!status.ok()) {
    return absl::UnavailableError(absl::StrCat(
        options.address, ": ", ExplainUnreachable(options, status)));
  }
  std::cout << "serving\n";
  return absl::OkStatus();
}

const Command kHealth("health", "Ask once whether a server is serving",
                      [](Flags flags) {
                        auto connection = std::make_shared<ConnectionFlags>();
                        connection->DeclareAccess(flags);
                        flags.SetExample("nlq health 127.0.0.1:50051");
                        flags.SetAction(
                            [connection] { return Health(*connection); });
                      });

}  // namespace
}  // namespace nlq
