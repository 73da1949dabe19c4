#include "server/service/plant_service.h"

#include <atomic>
#include <chrono>

#include "common/message_size.h"
#include "common/rpc/wire.h"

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
  using Clock = std::chrono::steady_clock;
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
  StepSession(Plant& plant, Cancelled cancelled)
      : plant_(plant), cancelled_(std::move(cancelled)) {}

  absl::Status Answer(const v1::StepRequest& request,
                      v1::StepResponse& response) {
    NLQ_RETURN_IF_ERROR(request.has_start() ? Start(request) : Step(request));
    ToWire(batch_->observation(), response);
    if (request.has_start()) {
      response.set_plant_id(plant_.description().plant_id);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Start(const v1::StepRequest& request) {
    if (!request.actions().empty()) {
      return BadInput("a request holds a start or actions, not both");
    }
    const Description& plant = plant_.description();
    const StartRequest start = FromWire(request.start());
    NLQ_RETURN_IF_ERROR(Validate(start, plant));
    NLQ_RETURN_IF_ERROR(ExpectFits(start.episodes(), MaxStepEpisodes(plant)));
    batch_.reset();
    NLQ_ASSIGN_OR_RETURN(batch_, plant_.Start(start, cancelled_));
    actions_ = Tiles(plant.p(), start.episodes());
    return absl::OkStatus();
  }

  absl::Status Step(const v1::StepRequest& request) {
    if (!batch_) return BadInput("the first request must hold a start");
    NLQ_RETURN_IF_ERROR(FromWire("actions", request.actions(), actions_));
    return batch_->Step(actions_);
  }

  Plant& plant_;
  Cancelled cancelled_;
  std::unique_ptr<Batch> batch_;
  Tiles actions_;
};

absl::Status AnswerRollout(Plant& plant, const v1::RolloutRequest& message,
                           const Cancelled& cancelled,
                           v1::RolloutResponse& response) {
  const Description& description = plant.description();
  std::vector<std::string> basis;
  const RolloutRequest request = FromWire(message, basis);
  NLQ_RETURN_IF_ERROR(Validate(request, description));
  NLQ_RETURN_IF_ERROR(ExpectFits(
      request.start.episodes(),
      MaxRolloutEpisodes(description, RolloutShape::Of(request, description))));
  NLQ_ASSIGN_OR_RETURN(const RolloutResult result,
                       plant.Rollout(request, cancelled));
  ToWire(result, response);
  response.set_plant_id(description.plant_id);
  return absl::OkStatus();
}

}  // namespace

grpc::Status PlantService::Describe(grpc::ServerContext* /*context*/,
                                    const v1::DescribeRequest* /*request*/,
                                    v1::DescribeResponse* response) {
  ToWire(plant_.description(), *response);
  return grpc::Status::OK;
}

grpc::Status PlantService::Step(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::StepResponse, v1::StepRequest>* stream) {
  CancelWatch watch(*context);
  StepSession session(plant_, watch.Poller());
  v1::StepRequest request;
  v1::StepResponse response;
  while (stream->Read(&request)) {
    const absl::Status status = session.Answer(request, response);
    if (!status.ok()) return ToWire(status);
    if (!stream->Write(response)) break;
  }
  return grpc::Status::OK;
}

grpc::Status PlantService::Rollout(grpc::ServerContext* context,
                                   const v1::RolloutRequest* request,
                                   v1::RolloutResponse* response) {
  CancelWatch watch(*context);
  return ToWire(AnswerRollout(plant_, *request, watch.Poller(), *response));
}

}  // namespace nlq
