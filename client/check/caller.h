#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/check/findings.h"
#include "client/check/transcript.h"
#include "nlq/v1/plant.pb.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace nlq {

// Makes raw calls, one at a time, on a server that may break any rule. Once a
// reply has been late, every call ends at once with kDeadlineExceeded.
class Caller {
 public:
  Caller(std::shared_ptr<grpc::Channel> channel, double max_latency,
         Findings& findings)
      : channel_(std::move(channel)),
        max_latency_(max_latency),
        findings_(findings) {}

  absl::StatusOr<v1::DescribeResponse> Describe();
  absl::StatusOr<v1::RolloutResponse> Rollout(
      const v1::RolloutRequest& request);
  // Sends the requests on one stream, and returns how that ended.
  absl::Status Step(std::span<const v1::StepRequest> requests);

  // Runs the episodes through Step, in batches that the plant allows, and fills
  // in its answers. Returns nothing if a broken rule spoils them.
  std::optional<Transcripts> Run(const Description& plant, Transcripts episodes,
                                 int horizon);

  // Reports how long the steps so far have taken.
  void JudgeLatency(const Description& plant);

 private:
  // Fills in the next request and returns true, or returns false to close the
  // stream. The reply is null before the first request.
  using Dialogue =
      std::function<bool(const v1::StepResponse* reply, v1::StepRequest& next)>;

  absl::Status Stream(const Dialogue& dialogue);
  bool RunBatch(const Description& plant, Transcripts& batch, int horizon);
  // Runs `wait`, and cancels the call if that takes too long.
  void Await(const char* what, grpc::ClientContext& context,
             const std::function<void()>& wait);
  absl::Status UnlessLate(const absl::Status& status) const;

  std::shared_ptr<grpc::Channel> channel_;
  double max_latency_;
  Findings& findings_;
  std::vector<double> step_seconds_;
};

// The start of these episodes, as a request.
v1::StepRequest StartOf(std::span<const Transcript> episodes, int horizon);

}  // namespace nlq
