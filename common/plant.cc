#include "common/plant.h"

#include "common/closed_loop.h"
#include "common/message_size.h"

namespace nlq {

absl::StatusOr<RolloutResult> Plant::Rollout(const RolloutRequest& request,
                                             const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(const auto loop, ClosedLoop::Create(*this, request));
  NLQ_RETURN_IF_ERROR(loop->RunAll(MaxStepEpisodes(description()), cancelled));
  return loop->TakeResult();
}

}  // namespace nlq
