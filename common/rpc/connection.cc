#include "common/rpc/connection.h"

#include <grpcpp/channel.h>

#include <atomic>

#include "common/message_size.h"
#include "common/perturbation.h"
#include "common/rpc/call.h"
#include "common/rpc/channel.h"
#include "common/rpc/endings.h"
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

// The ways in which gRPC reports a server that died, drained or gave up on us.
bool MeansLost(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsDeadlineExceeded(status) ||
         status.message() == "Stream removed";
}

// What the calls on a connection share.
struct Link {
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<v1::Plant::Stub> stub;
  std::atomic<int> calls = 0;
  std::atomic<bool> heard = false;          // A reply, since the last probe.
  std::atomic<const char*> lost = nullptr;  // Why, once it is.

  void Lose(const char* why) {
    const char* none = nullptr;
    lost.compare_exchange_strong(none, why);
  }
};

// A call for episodes, which ends early if its server is lost.
class LinkCall : public Call {
 public:
  LinkCall(Link& link, Cancelled cancelled)
      : Call([this] { return link_.lost != nullptr || by_caller_(); }),
        link_(link),
        by_caller_(std::move(cancelled)) {
    ++link_.calls;
  }
  ~LinkCall() { --link_.calls; }

  bool cancelled() const { return by_caller_(); }
  void NoteReply() { link_.heard.store(true, std::memory_order_relaxed); }

  // What the call's last status means.
  absl::Status Conclude(const absl::Status& status) {
    if (!MeansLost(status)) {
      NoteReply();
      return status;
    }
    if (cancelled()) return absl::CancelledError("cancelled");
    link_.Lose("the connection broke");
    return absl::UnavailableError(link_.lost.load());
  }

 private:
  Link& link_;
  Cancelled by_caller_;
};

class RemoteBatch final : public Batch {
 public:
  RemoteBatch(std::shared_ptr<Link> link, const Description& plant,
              const StartRequest& request, const Cancelled& cancelled)
      : link_(std::move(link)),
        call_(*link_, cancelled),
        kept_(call_.Keep<Kept>()),
        observation_(plant.n(), request.episodes()),
        horizon_(request.horizon) {
    ToWire(request, *request_.mutable_start());
    // The start then travels with the metadata, which needs no tag of its own.
    call_.context().set_initial_metadata_corked(true);
    kept_.stream =
        link_->stub->AsyncStep(&call_.context(), &call_.queue(), nullptr);
  }

  ~RemoteBatch() override {
    if (finished_) return;
    // Waiting for the end frees the episodes before another batch needs them.
    kept_.stream->WritesDone(call_.Begin());
    call_.Finish(*kept_.stream).IgnoreError();
  }

  absl::Status Begin(const Description& plant) {
    NLQ_RETURN_IF_ERROR(Exchange());
    request_.clear_start();
    NLQ_RETURN_IF_ERROR(ExpectSamePlant(plant, kept_.response.plant_id()));
    return ProtocolBroken(FromWire(kept_.response, horizon_, observation_));
  }

  const Observation& observation() const override { return observation_; }

  absl::Status Step(const Tiles& actions) override {
    if (call_.cancelled()) return absl::CancelledError("cancelled");
    ToWire(actions, *request_.mutable_actions());
    NLQ_RETURN_IF_ERROR(Exchange());
    ++observation_.time;
    return ProtocolBroken(FromWire(kept_.response, horizon_, observation_));
  }

 private:
  struct Kept {
    std::unique_ptr<
        grpc::ClientAsyncReaderWriter<v1::StepRequest, v1::StepResponse>>
        stream;
    v1::StepResponse response;
  };

  absl::Status Exchange() {
    if (finished_) return Failure("the stream has ended");
    kept_.stream->Write(request_, call_.Begin());
    kept_.stream->Read(&kept_.response, call_.Begin());
    const absl::StatusOr<bool> answered = call_.Await();
    if (answered.value_or(false)) {
      call_.NoteReply();
      return absl::OkStatus();
    }
    finished_ = true;
    NLQ_RETURN_IF_ERROR(call_.Conclude(
        answered.ok() ? call_.Finish(*kept_.stream) : answered.status()));
    return ProtocolBroken(BadInput("it closed the stream without a reply"));
  }

  std::shared_ptr<Link> link_;
  LinkCall call_;
  Kept& kept_;
  v1::StepRequest request_;
  Observation observation_;
  int horizon_;
  bool finished_ = false;
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const ConnectOptions& options,
                 const std::shared_ptr<grpc::Channel>& channel)
      : link_(std::make_shared<Link>(channel, v1::Plant::NewStub(channel))),
        use_rollout_(options.use_rollout),
        frozen_seconds_(options.frozen_seconds) {}

  absl::Status Describe(double seconds, const Cancelled& cancelled) {
    Call call(cancelled);
    call.SetTimeout(seconds);
    v1::DescribeResponse response;
    NLQ_RETURN_IF_ERROR(call.Run(
        link_->stub->PrepareAsyncDescribe(&call.context(), {}, &call.queue()),
        response));
    absl::StatusOr<Description> description = FromWire(response);
    NLQ_RETURN_IF_ERROR(ProtocolBroken(description.status()));
    description_ = *std::move(description);
    peer_ = call.context().peer();
    return absl::OkStatus();
  }

  const Description& description() const override { return description_; }
  const std::string& peer() const override { return peer_; }

  absl::Status Condition() override {
    if (link_->channel->GetState(false) != GRPC_CHANNEL_READY) {
      link_->Lose("the connection closed");
    }
    const char* why = link_->lost;
    return why == nullptr ? absl::OkStatus() : absl::UnavailableError(why);
  }

  void Probe(const Cancelled& cancelled) override {
    if (frozen_seconds_ == 0 || link_->heard.exchange(false) ||
        link_->calls == 0) {
      return;
    }
    // Any answer shows life, even that there is no health service.
    if (absl::IsDeadlineExceeded(
            CheckHealth(link_->channel, frozen_seconds_, cancelled)) &&
        !link_->heard) {
      link_->Lose("it is frozen, and answers no health check");
    }
  }

  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    NLQ_RETURN_IF_ERROR(Condition());
    auto batch =
        std::make_unique<RemoteBatch>(link_, description_, request, cancelled);
    NLQ_RETURN_IF_ERROR(batch->Begin(description_));
    return batch;
  }

  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override {
    if (request.perturbation > 0 && !description_.has_perturbation) {
      std::vector<double> gains(request.gains.size() *
                                request.start.episodes());
      WritePerturbedGains(request.start.seeds, request.gains,
                          request.perturbation, gains);
      RolloutRequest spelled_out = request;
      spelled_out.gains = gains;
      spelled_out.perturbation = 0;
      return Rollout(spelled_out, cancelled);
    }
    // Step gives the same results, and needs no message to hold an episode.
    const bool as_one_call =
        use_rollout_ && description_.has_rollout &&
        (description_.has_memory || !request.HasMemory()) &&
        request.start.episodes() <=
            MaxRolloutEpisodes(description_,
                               RolloutShape::Of(request, description_));
    NLQ_ASSIGN_OR_RETURN(RolloutResult result,
                         as_one_call ? CallRollout(request, cancelled)
                                     : Plant::Rollout(request, cancelled));
    CorrectEndings(description_, request.start.horizon, result);
    return result;
  }

 private:
  absl::StatusOr<RolloutResult> CallRollout(const RolloutRequest& request,
                                            const Cancelled& cancelled) {
    LinkCall call(*link_, cancelled);
    v1::RolloutRequest message;
    v1::RolloutResponse response;
    ToWire(request, message);
    message.set_brief(true);
    NLQ_RETURN_IF_ERROR(
        call.Conclude(call.Run(link_->stub->PrepareAsyncRollout(
                                   &call.context(), message, &call.queue()),
                               response)));
    NLQ_RETURN_IF_ERROR(ExpectSamePlant(description_, response.plant_id()));
    absl::StatusOr<RolloutResult> result =
        FromWire(response, request, description_, message.brief());
    NLQ_RETURN_IF_ERROR(ProtocolBroken(result.status()));
    return result;
  }

  std::shared_ptr<Link> link_;
  bool use_rollout_;
  double frozen_seconds_;
  Description description_;
  std::string peer_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(
    const ConnectOptions& options, const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(const auto channel, OpenChannel(options));
  auto connection = std::make_shared<GrpcConnection>(options, channel);
  NLQ_RETURN_IF_ERROR(connection->Describe(options.wait_seconds, cancelled));
  return connection;
}

}  // namespace nlq
