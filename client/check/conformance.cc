#include "client/check/conformance.h"

#include <algorithm>

#include "client/check/experiments.h"
#include "client/check/small_actions.h"
#include "common/random.h"
#include "common/rpc/channel.h"
#include "common/rpc/wire.h"

namespace nlq {
namespace {

constexpr int kEpisodes = 5;
constexpr int kSteps = 6;

std::optional<Description> CheckDescription(Caller& caller,
                                            Findings& findings) {
  const absl::StatusOr<v1::DescribeResponse> message = caller.Describe();
  if (absl::IsUnimplemented(message.status())) {
    findings.Fail(Rule::kVersion,
                  "the peer has no nlq.v1.Plant/Describe: it speaks another "
                  "protocol version, or isn't a plant server");
    return std::nullopt;
  }
  if (!message.ok()) {
    findings.Expect(Rule::kDescription, Within("Describe", message.status()));
    return std::nullopt;
  }
  absl::StatusOr<Description> plant = FromWire(*message);
  if (message->protocol_version() != kProtocolVersion) {
    findings.Expect(Rule::kVersion, plant.status());
    return std::nullopt;
  }
  findings.Pass(Rule::kVersion);
  if (!findings.Expect(Rule::kDescription, plant.status())) return std::nullopt;
  if (plant->plant_id.empty()) {
    findings.Fail(Rule::kDescription, "plant_id is empty");
  }
  const absl::StatusOr<v1::DescribeResponse> again = caller.Describe();
  if (!again.ok() ||
      again->SerializeAsString() != message->SerializeAsString()) {
    findings.Fail(Rule::kDescription, "a second call got another answer");
  }
  return *std::move(plant);
}

// The call after this one shows that closing a stream frees its episodes.
void CheckAbandoning(const Subject& subject) {
  const std::vector starts(2, StartOf(subject.first, subject.horizon));
  const absl::Status status = subject.caller.Step(starts);
  if (subject.findings.Failed(Rule::kLatency)) return;
  subject.findings.Expect(Rule::kStream,
                          Within("a second start on one stream", status));
}

void CheckEpisodes(const Description& plant, Caller& caller,
                   Findings& findings) {
  const auto capped = [](int wanted, int published) {
    return published > 0 ? std::min(wanted, published) : wanted;
  };
  const int horizon = capped(kSteps, plant.horizon);
  Transcripts episodes;
  for (const uint64_t seed :
       EpisodeSeeds(0, 0, capped(kEpisodes, plant.max_episodes))) {
    episodes.push_back(
        {.seed = seed, .actions = SmallActions(plant, seed, horizon)});
  }
  std::optional<Transcripts> first = caller.Run(plant, episodes, horizon);
  if (!first) return;
  const Subject subject{caller, findings, plant, horizon, *std::move(first)};
  for (const auto check :
       {CheckReplay, CheckNeighbours, CheckSeeds, CheckStarts, CheckRollout,
        CheckMemory, CheckPerturbation, CheckRefusals, CheckAbandoning}) {
    check(subject);
  }
  caller.Run(plant, {episodes[0]}, 0);
}

}  // namespace

absl::StatusOr<Findings> CheckConformance(const ConnectOptions& options,
                                          double max_latency) {
  absl::Status reached = Connect(options).status();
  if (absl::IsUnavailable(reached) || absl::IsUnauthenticated(reached) ||
      absl::IsPermissionDenied(reached)) {
    return reached;
  }
  NLQ_ASSIGN_OR_RETURN(auto channel, OpenChannel(options));
  Findings findings;
  Caller caller(std::move(channel), max_latency, findings);
  if (const auto plant = CheckDescription(caller, findings)) {
    CheckEpisodes(*plant, caller, findings);
    caller.JudgeLatency(*plant);
  }
  return findings;
}

}  // namespace nlq
