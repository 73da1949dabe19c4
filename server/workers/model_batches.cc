#include "server/workers/model_batches.h"

#include <algorithm>
#include <ctime>

#include "server/workers/process.h"

namespace nlq {

std::chrono::nanoseconds CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) +
         std::chrono::nanoseconds(now.tv_nsec);
}

void Reply(const Frame& frame) {
  WriteFrame(kWorkerSocket, frame, [] { return true; });
}

void ModelBatches::Advance(const Frame& request, Frame& reply) {
  Episodes& episodes = batches_[request.header.batch];
  episodes.resize(request.header.episodes);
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
  reply.header = {.kind = FrameKind::kResult, .flag = model_.Spent()};
  reply.body.clear();
  reply.Append(results_);
  reply.Append(endings_);
  reply.body += failure_;
}

void ModelBatches::Stop(const Frame& request) {
  Episodes& episodes = batches_[request.header.batch];
  for (size_t e = 0; e < episodes.size(); ++e) {
    if (request.body[e] == 0) episodes[e].reset();
  }
  if (!std::ranges::contains(request.body, 1)) {
    batches_.erase(request.header.batch);
  }
}

void ModelBatches::Start(std::string_view body, Episodes& episodes) {
  std::vector<uint64_t> seeds(episodes.size());
  TakeValues(body, seeds);
  inputs_.resize(body.size() / sizeof(double) / episodes.size());
  for (size_t e = 0; e < episodes.size(); ++e) {
    TakeValues(body, inputs_);
    auto episode = model_.Start(seeds[e], inputs_, Outputs(e));
    if (episode.ok()) {
      episodes[e] = *std::move(episode);
    } else {
      Fail(e, episode.status());
    }
    ReportProgress();
  }
}

void ModelBatches::Step(std::string_view body, Episodes& episodes) {
  inputs_.resize(body.size() / sizeof(double) / episodes.size());
  for (size_t e = 0; e < episodes.size(); ++e) {
    TakeValues(body, inputs_);
    if (!episodes[e]) continue;
    const absl::StatusOr<Ending> ending =
        episodes[e]->Step(inputs_, Outputs(e));
    if (ending.ok()) {
      endings_[e] = *ending;
    } else {
      Fail(e, ending.status());
    }
    if (endings_[e] != Ending::kRunning) episodes[e].reset();
    ReportProgress();
  }
}

std::span<double> ModelBatches::Outputs(size_t episode) {
  return std::span(results_).subspan(episode * width_, width_);
}

void ModelBatches::Fail(size_t episode, const absl::Status& cause) {
  endings_[episode] = Ending::kFailed;
  failure_ = std::string(cause.message());
}

void ModelBatches::ReportProgress() {
  const std::chrono::nanoseconds now = CoarseNow();
  if (now - last_frame_ < kWorkerTick) return;
  last_frame_ = now;
  Reply({{.kind = FrameKind::kWorking}});
}

}  // namespace nlq
