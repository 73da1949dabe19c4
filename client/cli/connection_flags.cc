#include "client/cli/connection_flags.h"

namespace nlq {

void ConnectionFlags::Declare(Flags flags) {
  flags.Add("ADDRESS", &options_.address,
            "The plant server: HOST:PORT, or any gRPC target",
            {.required = true});
}

void ConnectionFlags::DeclareVia(Flags flags) {
  flags.Add("--via", &via_,
            "The call that runs episodes; by default rollout, where the server "
            "has it",
            {.choices = {"step", "rollout"}});
}

absl::StatusOr<ConnectOptions> ConnectionFlags::Options() const {
  ConnectOptions options = options_;
  options.use_rollout = via_ != "step";
  return options;
}

absl::StatusOr<std::unique_ptr<Plant>> ConnectionFlags::Connect() const {
  NLQ_ASSIGN_OR_RETURN(const ConnectOptions options, Options());
  NLQ_ASSIGN_OR_RETURN(auto plant, nlq::Connect(options));
  if (via_ == "rollout" && !plant->description().has_rollout) {
    return BadInput("--via rollout: this server has only Step");
  }
  return plant;
}

}  // namespace nlq
