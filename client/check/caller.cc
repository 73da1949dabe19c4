#include "client/check/caller.h"

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <algorithm>
#include <future>

#include "client/check/reply_audit.h"
#include "common/rpc/wire.h"
#include "nlq/v1/plant.grpc.pb.h"

namespace nlq {

v1::StepRequest StartOf(std::span<const Transcript> episodes, int horizon) {
  v1::StepRequest request;
  v1::Start& start = *request.mutable_start();
  start.set_horizon(horizon);
  for (const Transcript& episode : episodes) {
    start.add_seeds(episode.seed);
    start.mutable_starts()->Add(episode.start.begin(), episode.start.end());
  }
  return request;
}

void Caller::Await(const char* what, grpc::ClientContext& context,
                   const std::function<void()>& wait) {
  if (findings_.Failed(Rule::kLatency)) context.TryCancel();
  const std::future<void> done = std::async(std::launch::async, wait);
  if (done.wait_for(std::chrono::duration<double>(max_latency_)) ==
      std::future_status::timeout) {
    findings_.Fail(Rule::kLatency, "no answer to ", what, " within ",
                   max_latency_, " s");
    context.TryCancel();
  }
}

absl::Status Caller::UnlessLate(const absl::Status& status) const {
  return findings_.Failed(Rule::kLatency) ? absl::DeadlineExceededError("late")
                                          : status;
}

absl::StatusOr<v1::DescribeResponse> Caller::Describe() {
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  v1::DescribeResponse response;
  grpc::Status status;
  Await("Describe", context, [&] {
    status = v1::Plant::Stub(channel_).Describe(&context, {}, &response);
  });
  NLQ_RETURN_IF_ERROR(UnlessLate(FromWire(status)));
  return response;
}

absl::StatusOr<v1::RolloutResponse> Caller::Rollout(
    const v1::RolloutRequest& request) {
  grpc::ClientContext context;
  v1::RolloutResponse response;
  grpc::Status status;
  Await("a Rollout", context, [&] {
    status = v1::Plant::Stub(channel_).Rollout(&context, request, &response);
  });
  NLQ_RETURN_IF_ERROR(UnlessLate(FromWire(status)));
  return response;
}

absl::Status Caller::Stream(const Dialogue& dialogue) {
  NLQ_RETURN_IF_ERROR(UnlessLate(absl::OkStatus()));
  grpc::ClientContext context;
  v1::Plant::Stub stub(channel_);
  const auto stream = stub.Step(&context);
  v1::StepRequest request;
  v1::StepResponse reply;
  bool answered = true;
  for (bool more = dialogue(nullptr, request); more;
       more = answered && dialogue(&reply, request)) {
    Await(request.has_start() ? "a start" : "a step", context, [&] {
      const absl::Time sent = absl::Now();
      answered = stream->Write(request) && stream->Read(&reply);
      if (!answered || request.has_start()) return;
      step_seconds_.push_back(absl::ToDoubleSeconds(absl::Now() - sent));
    });
  }
  bool surplus = false;
  grpc::Status status;
  Await("the closing of a stream", context, [&] {
    stream->WritesDone();
    surplus = answered && stream->Read(&reply);
    if (surplus) context.TryCancel();
    status = stream->Finish();
  });
  if (surplus) return Failure("a stream has more responses than requests");
  NLQ_RETURN_IF_ERROR(UnlessLate(FromWire(status)));
  return answered ? absl::OkStatus()
                  : Failure("the server closed a stream without a response");
}

absl::Status Caller::Step(std::span<const v1::StepRequest> requests) {
  auto next = requests.begin();
  return Stream([&](const v1::StepResponse*, v1::StepRequest& request) {
    if (next == requests.end()) return false;
    request = *next++;
    return true;
  });
}

bool Caller::RunBatch(const Description& plant, Transcripts& batch,
                      int horizon) {
  ReplyAudit audit(plant, horizon, batch, findings_);
  bool sound = true;
  size_t sent = 0;  // Of each episode's actions.
  const absl::Status status = Stream([&](const v1::StepResponse* reply,
                                         v1::StepRequest& request) {
    if (reply == nullptr) {
      request = StartOf(batch, horizon);
      return true;
    }
    sound = audit.Take(*reply);
    request.Clear();
    if (!sound ||
        !std::ranges::contains(batch, Ending::kRunning, &Transcript::ending)) {
      return false;
    }
    for (const Transcript& episode : batch) {
      const auto action = std::span(episode.actions).subspan(sent, plant.p());
      request.mutable_actions()->Add(action.begin(), action.end());
    }
    sent += plant.p();
    return true;
  });
  return !findings_.Failed(Rule::kLatency) &&
         findings_.Expect(Rule::kStream, Within("a valid Step call", status)) &&
         sound;
}

std::optional<Transcripts> Caller::Run(const Description& plant,
                                       Transcripts episodes, int horizon) {
  const size_t most =
      plant.max_episodes > 0 ? plant.max_episodes : episodes.size();
  for (size_t first = 0; first < episodes.size(); first += most) {
    const auto part = std::span(episodes).subspan(
        first, std::min(most, episodes.size() - first));
    Transcripts batch;
    for (const Transcript& episode : part) {
      batch.push_back({episode.seed, episode.start, episode.actions});
    }
    if (!RunBatch(plant, batch, horizon)) return std::nullopt;
    std::ranges::move(batch, part.begin());
  }
  return episodes;
}

void Caller::JudgeLatency(const Description& plant) {
  if (step_seconds_.empty()) {
    findings_.Skip(Rule::kLatency, "no episode took a step");
    return;
  }
  std::ranges::sort(step_seconds_);
  const double median = step_seconds_[step_seconds_.size() / 2];
  std::string note =
      absl::StrFormat("a step takes %.3g ms, and the slowest took %.3g ms",
                      1e3 * median, 1e3 * step_seconds_.back());
  if (plant.dt > 0) {
    absl::StrAppendFormat(&note, "; the sample time is %g ms", 1e3 * plant.dt);
  }
  findings_.Pass(Rule::kLatency, note);
}

}  // namespace nlq
