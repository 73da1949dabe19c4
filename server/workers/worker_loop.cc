#include "server/workers/worker_loop.h"

#include <fcntl.h>

#include <optional>

#include "server/workers/model_batches.h"
#include "server/workers/model_rollouts.h"

namespace nlq {
namespace {

bool Forever() { return true; }

void Serve(WorkerModel& model) {
  ModelBatches batches(model);
  std::optional<ModelRollouts> rollouts;
  for (Frame request, reply; ReadFrame(kWorkerSocket, request, Forever);) {
    const FrameKind kind = request.header.kind;
    if (kind == FrameKind::kStart || kind == FrameKind::kStep) {
      batches.Advance(request, reply);
      Reply(reply);
    } else if (kind == FrameKind::kStop) {
      batches.Stop(request);
    } else if (kind == FrameKind::kPlant) {
      rollouts.emplace(model, request.body);
    } else if (kind == FrameKind::kAbandon) {
      rollouts.value().Stop(request.header.batch);
    } else {
      Reply(rollouts.value().Advance(request));
    }
  }
}

}  // namespace

int RunWorker(const ModelLoader& load) {
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  Frame frame;
  if (!ReadFrame(kWorkerSocket, frame, Forever)) return 2;
  const absl::StatusOr<std::unique_ptr<WorkerModel>> model = load(frame.body);
  if (!model.ok()) {
    Reply(
        {{.kind = FrameKind::kRefused}, std::string(model.status().message())});
    return 2;
  }
  Reply({{.kind = FrameKind::kLoaded}});
  Serve(**model);
  return 0;
}

}  // namespace nlq
