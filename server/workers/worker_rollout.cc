#include "server/workers/worker_rollout.h"

#include <absl/cleanup/cleanup.h>

#include "common/rpc/wire.h"
#include "server/workers/exchange.h"

namespace nlq {
namespace {

struct RolloutPart : Conversation {
  RolloutRequest request;
  RolloutResult* result;
};

// Returns whether the part is going well.
bool Read(const Description& plant, const RolloutPart& part) {
  if (!part.answered) return false;
  if (part.frame.header.kind == FrameKind::kPaused) return true;
  v1::RolloutResponse response;
  if (part.frame.header.kind != FrameKind::kRolledOut ||
      !response.ParseFromString(part.frame.body)) {
    return false;
  }
  absl::StatusOr<RolloutResult> result =
      FromWire(response, part.request, plant);
  if (result.ok()) *part.result = *std::move(result);
  return part.result->episodes() > 0;
}

}  // namespace

absl::StatusOr<std::optional<RolloutResult>> RollOutInWorkers(
    const Description& plant, const RolloutRequest& request,
    const WorkerOptions& options, uint32_t batch,
    std::vector<WorkerShare> shares, const Cancelled& cancelled) {
  std::vector<RolloutResult> results(shares.size());
  std::vector<RolloutPart> parts;  // Those that aren't done.
  int first = 0;
  for (auto& [worker, episodes] : shares) {
    const RolloutRequest slice = request.Slice(plant, first, episodes);
    v1::RolloutRequest message;
    ToWire(slice, message);
    parts.push_back(
        {{std::move(worker),
          {{FrameKind::kRollout, batch}, message.SerializeAsString()}},
         slice,
         &results[parts.size()]});
    first += episodes;
  }
  if (first < request.start.episodes()) return std::nullopt;
  const absl::Cleanup abandon = [&] {
    for (const RolloutPart& part : parts) {
      part.worker->Post({{FrameKind::kAbandon, batch}});
    }
  };
  for (double seconds = options.start_seconds(); !parts.empty();
       seconds = options.step_seconds) {
    NLQ_RETURN_IF_ERROR(Exchange(parts, seconds, cancelled));
    for (RolloutPart& part : parts) {
      if (!Read(plant, part)) return std::nullopt;
      part.frame = {{FrameKind::kResume, batch}};
    }
    std::erase_if(parts, [](const RolloutPart& part) {
      return part.result->episodes() > 0;
    });
  }
  RolloutResult whole;
  for (const RolloutResult& result : results) whole.Append(result);
  return whole;
}

}  // namespace nlq
