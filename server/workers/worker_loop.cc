#include "server/workers/worker_loop.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <map>
#include <vector>

#include "server/workers/frames.h"
#include "server/workers/process.h"

namespace nlq {
namespace {

bool Forever() { return true; }

// Read after each episode's step. The exact clock would stall the processor for
// a good part of a compiled step.
std::chrono::nanoseconds CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) +
         std::chrono::nanoseconds(now.tv_nsec);
}

class WorkerLoop {
 public:
  explicit WorkerLoop(WorkerModel& model) : model_(model) {}

  void Answer(const Frame& request) {
    Episodes& episodes = batches_[request.header.batch];
    episodes.resize(request.header.episodes);
    if (request.header.kind == FrameKind::kStop) {
      Stop(request, episodes);
      return;
    }
    width_ = request.header.outputs;
    results_.assign(episodes.size() * (width_ + 1), 0);  // No costs of its own.
    endings_.assign(episodes.size(), Ending::kRunning);
    failure_.clear();
    last_frame_ = CoarseNow();
    if (request.header.kind == FrameKind::kStart) {
      Start(request.body, episodes);
    } else {
      Step(request.body, episodes);
    }
    Frame reply{{.kind = FrameKind::kResult, .flag = model_.Spent()}};
    reply.Append(results_);
    reply.Append(endings_);
    reply.body += failure_;
    WriteFrame(kWorkerSocket, reply, Forever);
  }

 private:
  using Episodes = std::vector<std::unique_ptr<WorkerEpisode>>;

  void Start(std::string_view body, Episodes& episodes) {
    std::vector<uint64_t> seeds(episodes.size());
    TakeValues(body, seeds);
    std::vector<double> start(body.size() / sizeof(double) / episodes.size());
    for (size_t e = 0; e < episodes.size(); ++e) {
      TakeValues(body, start);
      auto episode = model_.Start(seeds[e], start, Outputs(e));
      if (episode.ok()) {
        episodes[e] = *std::move(episode);
      } else {
        Fail(e, episode.status());
      }
      ReportProgress();
    }
  }

  void Step(std::string_view body, Episodes& episodes) {
    std::vector<double> inputs(body.size() / sizeof(double) / episodes.size());
    for (size_t e = 0; e < episodes.size(); ++e) {
      TakeValues(body, inputs);
      if (!episodes[e]) continue;
      const absl::StatusOr<Ending> ending =
          episodes[e]->Step(inputs, Outputs(e));
      if (ending.ok()) {
        endings_[e] = *ending;
      } else {
        Fail(e, ending.status());
      }
      if (endings_[e] != Ending::kRunning) episodes[e].reset();
      ReportProgress();
    }
  }

  void Stop(const Frame& request, Episodes& episodes) {
    for (size_t e = 0; e < episodes.size(); ++e) {
      if (request.body[e] == 0) episodes[e].reset();
    }
    if (std::ranges::count(request.body, 1) == 0) {
      batches_.erase(request.header.batch);
    }
  }

  std::span<double> Outputs(size_t episode) {
    return std::span(results_).subspan(episode * width_, width_);
  }

  void Fail(size_t episode, const absl::Status& cause) {
    endings_[episode] = Ending::kFailed;
    failure_ = std::string(cause.message());
  }

  void ReportProgress() {
    const std::chrono::nanoseconds now = CoarseNow();
    if (now - last_frame_ < kWorkerTick) return;
    last_frame_ = now;
    WriteFrame(kWorkerSocket, {{.kind = FrameKind::kWorking}}, Forever);
  }

  WorkerModel& model_;
  std::map<uint32_t, Episodes> batches_;
  // The reply that is being put together.
  size_t width_ = 0;
  std::vector<double> results_;
  std::vector<Ending> endings_;
  std::string failure_;
  std::chrono::nanoseconds last_frame_{};
};

}  // namespace

int RunWorker(const ModelLoader& load) {
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  Frame frame;
  if (!ReadFrame(kWorkerSocket, frame, Forever)) return 2;
  const absl::StatusOr<std::unique_ptr<WorkerModel>> model = load(frame.body);
  if (!model.ok()) {
    WriteFrame(
        kWorkerSocket,
        {{.kind = FrameKind::kRefused}, std::string(model.status().message())},
        Forever);
    return 2;
  }
  WriteFrame(kWorkerSocket, {{.kind = FrameKind::kLoaded}}, Forever);
  WorkerLoop loop(**model);
  while (ReadFrame(kWorkerSocket, frame, Forever)) loop.Answer(frame);
  return 0;
}

}  // namespace nlq
