#include "server/workers/model_rollouts.h"

#include <optional>

#include "common/closed_loop.h"
#include "common/rpc/wire.h"
#include "server/simulated_plant.h"
#include "server/workers/model_batches.h"
#include "server/workers/plant_bytes.h"
#include "server/workers/worker_simulation.h"

namespace nlq {
namespace {

// A rollout then gives other batches a turn, and the server a chance to cancel.
constexpr auto kTimeSlice = std::chrono::milliseconds(2);

// Answers each frame at once, from the model in this process.
class DirectLink final : public WorkerLink {
 public:
  explicit DirectLink(WorkerModel& model) : batches_(model) {}

  Turn AwaitTurn(const Cancelled& /*cancelled*/) override { return Turn(this); }
  void Send(const Frame& frame) override { batches_.Advance(frame, reply_); }
  bool Receive(Frame& frame, double /*seconds*/,
               const Cancelled& /*cancelled*/) override {
    std::swap(frame, reply_);
    return true;
  }
  void Post(Frame frame) override { batches_.Stop(frame); }
  // These are for the server's link to this process.
  void Break(const std::string& /*cause*/) override {}
  std::string cause() const override { return ""; }
  void MarkSpent() override {}

 private:
  void EndTurn() override {}

  ModelBatches batches_;
  Frame reply_;
};

class ModelSimulator final : public Simulator {
 public:
  ModelSimulator(WorkerModel& model, Wiring wiring)
      : link_(std::make_shared<DirectLink>(model)),
        wiring_(std::move(wiring)) {}

  absl::StatusOr<std::unique_ptr<Simulation>> Start(
      const SimulationStart& start, Outcome& outcome) override {
    return StartWorkerSimulation(wiring_, options_, next_batch_++,
                                 {{link_, outcome.states.episodes()}}, start,
                                 outcome);
  }

 private:
  const std::shared_ptr<WorkerLink> link_;
  const Wiring wiring_;
  const WorkerOptions options_;
  uint32_t next_batch_ = 0;
};

}  // namespace

// Each member refers to those before it.
struct ModelRollouts::Rollout {
  v1::RolloutRequest message;
  Policy structure;
  RolloutRequest request;
  std::unique_ptr<ClosedLoop> loop;
  std::optional<ClosedLoop::Lockstep> batch;
};

ModelRollouts::ModelRollouts(WorkerModel& model, const std::string& plant)
    : model_(model) {
  auto [spec, wiring] = DeserialiseWiredPlant(plant);
  spec.description.max_episodes = 0;  // The server sees to that.
  plant_ = std::make_unique<SimulatedPlant>(
      std::move(spec),
      std::make_unique<ModelSimulator>(model, std::move(wiring)));
}

ModelRollouts::~ModelRollouts() = default;

absl::Status ModelRollouts::Begin(const std::string& request,
                                  Rollout& rollout) {
  if (!rollout.message.ParseFromString(request)) return Failure("garbled");
  rollout.request = FromWire(rollout.message, rollout.structure);
  NLQ_ASSIGN_OR_RETURN(rollout.loop,
                       ClosedLoop::Create(*plant_, rollout.request));
  NLQ_ASSIGN_OR_RETURN(
      ClosedLoop::Lockstep batch,
      rollout.loop->Begin(0, rollout.request.start.episodes(), NeverCancelled));
  rollout.batch.emplace(std::move(batch));
  return absl::OkStatus();
}

Frame ModelRollouts::Advance(const Frame& request) {
  std::unique_ptr<Rollout>& rollout = rollouts_[request.header.batch];
  absl::Status status;
  if (request.header.kind == FrameKind::kRollout) {
    rollout = std::make_unique<Rollout>();
    status = Begin(request.body, *rollout);
  } else {
    const std::chrono::nanoseconds end = CoarseNow() + kTimeSlice;
    do {
      status = rollout->batch->Step();
    } while (status.ok() && !rollout->batch->done() && CoarseNow() < end);
  }
  Frame reply{{.kind = FrameKind::kPaused, .flag = model_.Spent()}};
  if (!status.ok()) {
    reply.header.kind = FrameKind::kRefused;
  } else if (rollout->batch->done()) {
    reply.header.kind = FrameKind::kRolledOut;
    v1::RolloutResponse response;
    ToWire(rollout->loop->TakeResult(), response);
    reply.body = response.SerializeAsString();
  }
  if (reply.header.kind != FrameKind::kPaused) Stop(request.header.batch);
  return reply;
}

void ModelRollouts::Stop(uint32_t batch) { rollouts_.erase(batch); }

}  // namespace nlq
