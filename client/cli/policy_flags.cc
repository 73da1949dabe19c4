#include "client/cli/policy_flags.h"

#include "client/policy_file.h"
#include "client/run/run_directory.h"
#include "common/limits.h"

namespace nlq {

void PolicyFlags::Declare(Flags flags) {
  connection_.Declare(flags);
  flags.Add("POLICY", &policy_file_, "A policy.json, or the directory of a run",
            {.required = true});
  connection_.DeclareVia(flags);
  flags.Add("--horizon", &horizon_,
            "Steps in an episode; by default the plant's", {.positive = true});
  flags.Add("--seed", &seed_, "Fixes the episodes' starts and noise");
}

absl::StatusOr<PolicyOnPlant> PolicyFlags::Open() const {
  if (horizon_ > kMaxHorizon) {
    return BadInput("--horizon: the limit is ", kMaxHorizon);
  }
  PolicyOnPlant trial{.seed = seed_};
  NLQ_ASSIGN_OR_RETURN(trial.plant, connection_.Connect());
  const Description& plant = trial.plant->description();
  NLQ_ASSIGN_OR_RETURN(trial.policy,
                       ReadPolicyFor(PolicyPath(policy_file_), plant));
  trial.horizon = horizon_.value_or(plant.horizon);
  if (trial.horizon == 0) {
    return BadInput("the plant publishes no horizon, so give --horizon");
  }
  return trial;
}

}  // namespace nlq
