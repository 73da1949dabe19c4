#include "server/service/plant_service.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/method_handler.h>

#include <atomic>
#include <chrono>

#include "common/clock.h"
#include "common/message_size.h"
#include "common/rpc/wire.h"
#include "server/service/footprint.h"

namespace nlq {
namespace {

// Asking gRPC takes a lock, which is too slow for a loop over tiles.
class CancelWatch {
 public:
  explicit CancelWatch(const grpc::ServerContext& context)
      : context_(context) {}

  Cancelled Poller() {
    return [this] {
      const Clock::time_point now = Clock::now();
      if (now >= next_poll_.load(std::memory_order_relaxed)) {
        next_poll_ = now + kInterval;
        if (context_.IsCancelled()) cancelled_ = true;
      }
      return cancelled_.load();
    };
  }

 private:
  static constexpr auto kInterval = std::chrono::milliseconds(20);

  const grpc::ServerContext& context_;
  std::atomic<Clock::time_point> next_poll_ = Clock::now() + kInterval;
  std::atomic<bool> cancelled_ = false;
};

absl::Status ExpectFits(int episodes, int most) {
  if (episodes <= most) return absl::OkStatus();
  return PastLimit("episodes: a call like this one may hold ", most, ", got ",
                   episodes);
}

// The state of one Step stream.
class StepSession {
 public:
  StepSession(Plant& plant, Admission::Ticket& ticket, Cancelled cancelled)
      : plant_(plant), ticket_(ticket), cancelled_(std::move(cancelled)) {}

  const Work& work() const { return work_; }

  absl::Status Answer(grpc::ByteBuffer& bytes, v1::StepResponse& response) {
    NLQ_RETURN_IF_ERROR(ticket_.Parse(bytes, request_));
    NLQ_RETURN_IF_ERROR(request_.has_start() ? Start() : Step());
    ToWire(batch_->observation(), response);
    if (request_.has_start()) {
      response.set_plant_id(plant_.description().plant_id);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Start() {
    if (!request_.actions().empty()) {
      return BadInput("a request holds a start or actions, not both");
    }
    const Description& plant = plant_.description();
    const StartRequest start = FromWire(request_.start());
    NLQ_RETURN_IF_ERROR(Validate(start, plant));
    NLQ_RETURN_IF_ERROR(ExpectFits(start.episodes(), MaxStepEpisodes(plant)));
    batch_.reset();
    NLQ_RETURN_IF_ERROR(ticket_.Reserve(Footprint(plant_, start)));
    NLQ_ASSIGN_OR_RETURN(batch_, plant_.Start(start, cancelled_));
    actions_ = Tiles(plant.p(), start.episodes());
    work_.episodes += start.episodes();
    work_.plant_steps += start.episodes();
    return absl::OkStatus();
  }

  absl::Status Step() {
    if (!batch_) return BadInput("the first request must hold a start");
    NLQ_RETURN_IF_ERROR(FromWire("actions", request_.actions(), actions_));
    work_.plant_steps += batch_->observation().running;
    return batch_->Step(actions_);
  }

  Plant& plant_;
  Admission::Ticket& ticket_;
  Cancelled cancelled_;
  v1::StepRequest request_;
  Work work_;
  std::unique_ptr<Batch> batch_;
  Tiles actions_;
};

using grpc::internal::RpcMethod;
using grpc::internal::RpcServiceMethod;

template <typename Response>
RpcServiceMethod* NewUnaryMethod(
    const char* path, PlantService* service,
    absl::Status (PlantService::*handler)(grpc::ServerContext&,
                                          grpc::ByteBuffer&, Response&)) {
  return new RpcServiceMethod(
      path, RpcMethod::NORMAL_RPC,
      new grpc::internal::RpcMethodHandler<PlantService, grpc::ByteBuffer,
                                           Response>(
          [handler](PlantService* self, grpc::ServerContext* context,
                    const grpc::ByteBuffer* bytes, Response* response) {
            // Parsing frees the bytes, which are this call's alone.
            auto& request = const_cast<grpc::ByteBuffer&>(*bytes);
            return Conclude(*context,
                            (self->*handler)(*context, request, *response));
          },
          service));
}

}  // namespace

PlantService::PlantService(Plant& plant, Admission& admission)
    : plant_(plant), admission_(admission) {
  AddMethod(
      NewUnaryMethod("/nlq.v1.Plant/Describe", this, &PlantService::Describe));
  AddMethod(new RpcServiceMethod(
      "/nlq.v1.Plant/Step", RpcMethod::BIDI_STREAMING,
      new grpc::internal::BidiStreamingHandler<PlantService, grpc::ByteBuffer,
                                               v1::StepResponse>(
          [](PlantService* self, grpc::ServerContext* context, Stream* stream) {
            return Conclude(*context, self->Step(*context, *stream));
          },
          this)));
  AddMethod(
      NewUnaryMethod("/nlq.v1.Plant/Rollout", this, &PlantService::Rollout));
}

// It takes no ticket, so that a full server can still be found.
absl::Status PlantService::Describe(grpc::ServerContext& context,
                                    grpc::ByteBuffer& /*bytes*/,
                                    v1::DescribeResponse& response) {
  NLQ_RETURN_IF_ERROR(admission_.access().CheckToken(context));
  ToWire(plant_.description(), response);
  return absl::OkStatus();
}

absl::Status PlantService::Step(grpc::ServerContext& context, Stream& stream) {
  Admission::Ticket ticket(admission_);
  NLQ_RETURN_IF_ERROR(ticket.Enter(context));
  CancelWatch watch(context);
  StepSession session(plant_, ticket, watch.Poller());
  Admission::IdleWatch idle(admission_, context);
  grpc::ByteBuffer bytes;
  v1::StepResponse response;
  absl::Status status;
  while (stream.Read(&bytes)) {
    idle.BeginWork();
    status = session.Answer(bytes, response);
    idle.EndWork();
    if (!status.ok() || !stream.Write(response)) break;
  }
  log_.Add(context, session.work());
  return status;
}

absl::Status PlantService::Rollout(grpc::ServerContext& context,
                                   grpc::ByteBuffer& bytes,
                                   v1::RolloutResponse& response) {
  Admission::Ticket ticket(admission_);
  NLQ_RETURN_IF_ERROR(ticket.Enter(context));
  v1::RolloutRequest message;
  // A large request is mostly gains, which the parser would copy as they grow.
  message.mutable_gains()->Reserve(
      static_cast<int>(bytes.Length() / sizeof(double)));
  NLQ_RETURN_IF_ERROR(ticket.Parse(bytes, message));
  const Description& plant = plant_.description();
  Policy structure;
  const RolloutRequest request = FromWire(message, structure);
  NLQ_RETURN_IF_ERROR(Validate(request, plant));
  NLQ_RETURN_IF_ERROR(
      ExpectFits(request.start.episodes(),
                 MaxRolloutEpisodes(plant, RolloutShape::Of(request, plant))));
  NLQ_RETURN_IF_ERROR(ticket.Reserve(Footprint(plant_, request)));
  CancelWatch watch(context);
  NLQ_ASSIGN_OR_RETURN(const RolloutResult result,
                       plant_.Rollout(request, watch.Poller()));
  log_.Add(context, {result.episodes(), result.PlantSteps()});
  ToWire(result, response, message.brief());
  response.set_plant_id(plant.plant_id);
  return absl::OkStatus();
}

}  // namespace nlq
