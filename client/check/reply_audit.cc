#include "client/check/reply_audit.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nlq {
namespace {

Ending EndingOf(const v1::StepResponse& reply, int e) {
  return reply.endings().empty() ? Ending::kRunning
                                 : static_cast<Ending>(reply.endings(e));
}

absl::Status CheckStepCount(const v1::StepResponse& reply, int e,
                            size_t taken) {
  if (reply.steps().empty() || reply.steps(e) == taken) return absl::OkStatus();
  return Failure("an episode that took ", taken, " steps reports ",
                 reply.steps(e));
}

}  // namespace

bool ReplyAudit::Take(const v1::StepResponse& reply) {
  ++time_;
  if (!findings_.Expect(Rule::kShapes, CheckShapes(reply))) return false;
  if (time_ == 0) {
    findings_.Expect(Rule::kPlantId, ExpectPlantId(plant_, reply.plant_id()));
  }
  for (int e = 0; std::cmp_less(e, episodes_.size()); ++e) {
    Transcript& episode = episodes_[e];
    if (episode.ending != Ending::kRunning) {
      findings_.Expect(Rule::kEndings, CheckEnded(reply, e));
    } else {
      episode.ending = EndingOf(reply, e);
      if (!findings_.Expect(Rule::kFinite, CheckFinite(reply, e)) ||
          !findings_.Expect(Rule::kHorizon, CheckHorizon(episode.ending))) {
        return false;
      }
      const std::span<const double> state = State(reply, e);
      episode.states.append_range(state);
      if (time_ > 0) episode.costs.push_back(reply.costs(e));
    }
    findings_.Expect(Rule::kEndings,
                     CheckStepCount(reply, e, episode.costs.size()));
  }
  return true;
}

absl::Status ReplyAudit::CheckShapes(const v1::StepResponse& reply) const {
  const size_t count = episodes_.size();
  const size_t reported =
      reply.endings().empty() && reply.steps().empty() ? 0 : count;
  NLQ_RETURN_IF_ERROR(
      ExpectSize("states", count * plant_.n(), reply.states_size()));
  NLQ_RETURN_IF_ERROR(ExpectSize(time_ == 0 ? "costs of a start" : "costs",
                                 time_ == 0 ? 0 : count, reply.costs_size()));
  NLQ_RETURN_IF_ERROR(ExpectSize("endings", reported, reply.endings_size()));
  NLQ_RETURN_IF_ERROR(ExpectSize("steps", reported, reply.steps_size()));
  for (const int ending : reply.endings()) {
    if (!v1::Ending_IsValid(ending)) return Failure("unknown ending ", ending);
  }
  return absl::OkStatus();
}

absl::Status ReplyAudit::CheckFinite(const v1::StepResponse& reply,
                                     int e) const {
  const Ending ending = episodes_[e].ending;
  if (ending >= Ending::kDiverged) {
    return Failure("an episode ", Name(ending), " at step ", time_,
                   reply.failure().empty() ? "" : ": ", reply.failure());
  }
  const std::span<const double> state = State(reply, e);
  for (size_t i = 0; i < state.size(); ++i) {
    if (std::isfinite(state[i])) continue;
    return Failure("'", plant_.states[i], "' is ", state[i], " at step ", time_,
                   ", and the episode isn't marked as diverged");
  }
  if (time_ == 0 || std::isfinite(reply.costs(e))) return absl::OkStatus();
  return Failure("the cost is ", reply.costs(e), " at step ", time_,
                 ", and the episode isn't marked as diverged");
}

absl::Status ReplyAudit::CheckHorizon(Ending ending) const {
  if (time_ == horizon_ && ending == Ending::kRunning) {
    return Failure("an episode goes on past a horizon of ", horizon_);
  }
  if (time_ < horizon_ && ending == Ending::kHorizon) {
    return Failure("an episode reports its horizon after ", time_, " of ",
                   horizon_, " steps");
  }
  return absl::OkStatus();
}

absl::Status ReplyAudit::CheckEnded(const v1::StepResponse& reply,
                                    int e) const {
  const Transcript& episode = episodes_[e];
  if (EndingOf(reply, e) != episode.ending) {
    return Failure("an episode that had ended as ", Name(episode.ending),
                   " is later reported as ", Name(EndingOf(reply, e)));
  }
  if (reply.costs(e) != 0) {
    return Failure("an episode that had ended costs ", reply.costs(e));
  }
  if (!std::ranges::equal(State(reply, e),
                          std::span(episode.states).last(plant_.n()))) {
    return Failure("the state of an episode that had ended still changes");
  }
  return absl::OkStatus();
}

std::span<const double> ReplyAudit::State(const v1::StepResponse& reply,
                                          int e) const {
  const size_t n = plant_.n();
  return {reply.states().data() + e * n, n};
}

absl::Status ExpectPlantId(const Description& plant, const std::string& id) {
  if (id == plant.plant_id) return absl::OkStatus();
  return Failure("a reply says '", id, "', and Describe '", plant.plant_id,
                 "'");
}

}  // namespace nlq
