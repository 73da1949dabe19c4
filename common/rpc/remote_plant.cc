#include "common/rpc/remote_plant.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <cmath>

#include "common/message_size.h"
#include "common/rpc/channel.h"
#include "common/rpc/wire.h"
#include "nlq/v1/plant.grpc.pb.h"

namespace nlq {
namespace {

// Not bad input: the user did nothing wrong.
absl::Status ProtocolBroken(const absl::Status& cause) {
  if (cause.ok()) return cause;
  return absl::DataLossError(
      absl::StrCat("the server broke the protocol: ", cause.message()));
}

absl::Status ExpectSamePlant(const Description& plant, const std::string& id) {
  if (id == plant.plant_id) return absl::OkStatus();
  return absl::AbortedError("the server now serves a different plant");
}

class RemoteBatch final : public Batch {
 public:
  RemoteBatch(v1::Plant::Stub& stub, const Description& plant,
              const StartRequest& request, const Cancelled& cancelled)
      : stream_(stub.Step(&context_)),
        observation_(plant.n(), request.episodes()),
        horizon_(request.horizon),
        cancelled_(cancelled) {
    ToWire(request, *request_.mutable_start());
  }

  ~RemoteBatch() override {
    if (finished_) return;
    // Waiting for the end frees the episodes before another batch needs them.
    stream_->WritesDone();
    stream_->Finish();
  }

  absl::Status Begin(const Description& plant) {
    NLQ_RETURN_IF_ERROR(Exchange());
    request_.clear_start();
    NLQ_RETURN_IF_ERROR(ExpectSamePlant(plant, response_.plant_id()));
    return ProtocolBroken(FromWire(response_, horizon_, observation_));
  }

  const Observation& observation() const override { return observation_; }

  absl::Status Step(const Tiles& actions) override {
    if (cancelled_()) return absl::CancelledError("cancelled");
    ToWire(actions, *request_.mutable_actions());
    NLQ_RETURN_IF_ERROR(Exchange());
    ++observation_.time;
    return ProtocolBroken(FromWire(response_, horizon_, observation_));
  }

 private:
  absl::Status Exchange() {
    if (finished_) return Failure("the stream has ended");
    if (stream_->Write(request_) && stream_->Read(&response_)) {
      return absl::OkStatus();
    }
    finished_ = true;
    NLQ_RETURN_IF_ERROR(FromWire(stream_->Finish()));
    return ProtocolBroken(BadInput("it closed the stream without a reply"));
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::StepRequest, v1::StepResponse>>
      stream_;
  v1::StepRequest request_;
  v1::StepResponse response_;
  Observation observation_;
  int horizon_;
  Cancelled cancelled_;
  bool finished_ = false;
};

class RemotePlant final : public Plant {
 public:
  RemotePlant(std::unique_ptr<v1::Plant::Stub> stub, Description description,
              bool use_rollout)
      : stub_(std::move(stub)),
        description_(std::move(description)),
        use_rollout_(use_rollout && description_.has_rollout) {}

  const Description& description() const override { return description_; }

  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    auto batch =
        std::make_unique<RemoteBatch>(*stub_, description_, request, cancelled);
    NLQ_RETURN_IF_ERROR(batch->Begin(description_));
    return batch;
  }

  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override {
    // Step gives the same results, and needs no message to hold an episode.
    const bool fits =
        request.start.episodes() <=
        MaxRolloutEpisodes(description_,
                           RolloutShape::Of(request, description_));
    NLQ_ASSIGN_OR_RETURN(RolloutResult result,
                         use_rollout_ && fits
                             ? CallRollout(request)
                             : Plant::Rollout(request, cancelled));
    // A server may send NaN without calling it divergence. No learner may take
    // that for the cost of a whole episode.
    for (int e = 0; e < result.episodes(); ++e) {
      if (std::isfinite(result.costs[e])) continue;
      result.endings[e] = std::max(result.endings[e], Ending::kDiverged);
    }
    return result;
  }

 private:
  absl::StatusOr<RolloutResult> CallRollout(const RolloutRequest& request) {
    grpc::ClientContext context;
    v1::RolloutRequest message;
    v1::RolloutResponse response;
    ToWire(request, message);
    NLQ_RETURN_IF_ERROR(FromWire(stub_->Rollout(&context, message, &response)));
    NLQ_RETURN_IF_ERROR(ExpectSamePlant(description_, response.plant_id()));
    absl::StatusOr<RolloutResult> result =
        FromWire(response, request, description_);
    NLQ_RETURN_IF_ERROR(ProtocolBroken(result.status()));
    return result;
  }

  std::unique_ptr<v1::Plant::Stub> stub_;
  Description description_;
  bool use_rollout_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Plant>> Connect(const ConnectOptions& options) {
  NLQ_ASSIGN_OR_RETURN(const auto channel, OpenChannel(options));
  std::unique_ptr<v1::Plant::Stub> stub = v1::Plant::NewStub(channel);
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  context.set_deadline(
      std::chrono::system_clock::now() +
      std::chrono::milliseconds(std::llround(options.wait_seconds * 1000)));
  v1::DescribeResponse response;
  const absl::Status status = FromWire(stub->Describe(&context, {}, &response));
  if (absl::IsDeadlineExceeded(status)) {
    return absl::UnavailableError(absl::StrCat("no plant server answered at ",
                                               options.address, " within ",
                                               options.wait_seconds, " s"));
  }
  NLQ_RETURN_IF_ERROR(Within(options.address, status));
  absl::StatusOr<Description> description = FromWire(response);
  NLQ_RETURN_IF_ERROR(ProtocolBroken(description.status()));
  return std::make_unique<RemotePlant>(std::move(stub), *std::move(description),
                                       options.use_rollout);
}

}  // namespace nlq
