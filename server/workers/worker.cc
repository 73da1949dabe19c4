#include "server/workers/worker.h"

#include <chrono>
#include <utility>

#include "common/clock.h"

namespace nlq {
namespace {

// Long enough that an ordinary step ends first, and its worker is kept.
constexpr double kSecondsAfterCancel = 0.5;
// A leak is growth past twice the usual size, and this much more.
constexpr size_t kLeakSlackBytes = size_t{256} << 20;

}  // namespace

absl::StatusOr<std::shared_ptr<Worker>> Worker::Launch(
    const WorkerLaunch& launch, const WorkerOptions& options, bool recovering,
    const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(auto process,
                       Process::Spawn(launch.command, launch.output));
  std::shared_ptr<Worker> worker(new Worker(std::move(process), options));
  Frame frame{{.kind = FrameKind::kLoad, .flag = recovering},
              launch.configuration};
  worker->Send(frame);
  if (!worker->Receive(frame, options.start_seconds(), cancelled)) {
    return Failure("while the plant was loading, ", worker->cause(),
                   ": its worker ", worker->process_->End());
  }
  if (frame.header.kind != FrameKind::kLoaded) return BadInput(frame.body);
  worker->greeting_ = std::move(frame.body);
  return worker;
}

Worker::Turn Worker::AwaitTurn(const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  const auto place = queue_.emplace(queue_.end());
  while (place != queue_.begin()) {
    if (cancelled()) {
      queue_.erase(place);
      return nullptr;
    }
    place->wait_for(lock, kWorkerTick);
  }
  return Turn(this);
}

void Worker::EndTurn() {
  std::unique_lock lock(mutex_);
  while (!posted_.empty()) {
    const std::vector<Frame> frames = std::exchange(posted_, {});
    lock.unlock();
    for (const Frame& frame : frames) Send(frame);
    lock.lock();
  }
  queue_.pop_front();
  if (!queue_.empty()) queue_.front().notify_one();
}

void Worker::Post(Frame frame) {
  {
    const std::scoped_lock lock(mutex_);
    posted_.push_back(std::move(frame));
    if (!queue_.empty()) return;
    queue_.emplace_back();
  }
  EndTurn();
}

void Worker::PostOnce(const Frame& frame) {
  std::call_once(posted_once_, [&] { Post(frame); });
}

void Worker::Send(const Frame& frame) {
  const Clock::time_point began = Clock::now();
  const auto keep_waiting = [&] {
    if (SecondsSince(began) > options_.start_seconds()) {
      BreakAsHung(options_.start_seconds());
    }
    return !broken_;
  };
  if (!broken_ && !WriteFrame(process_->socket(), frame, keep_waiting)) {
    Break("the simulator crashed");
  }
}

bool Worker::Receive(Frame& frame, double seconds, const Cancelled& cancelled) {
  Clock::time_point heard = Clock::now();
  Clock::time_point wanted = heard;
  const auto keep_waiting = [&] {
    if (!cancelled()) wanted = Clock::now();
    if (SecondsSince(heard) > seconds) BreakAsHung(seconds);
    if (SecondsSince(wanted) > kSecondsAfterCancel && batches_ <= 1) {
      Break("the simulator was interrupted, as its caller had left");
    }
    return !broken_;
  };
  while (!broken_ && ReadFrame(process_->socket(), frame, keep_waiting)) {
    if (frame.header.kind != FrameKind::kWorking) return true;
    heard = Clock::now();
    keep_waiting();
  }
  Break("the simulator crashed");
  return false;
}

void Worker::BreakAsHung(double seconds) {
  Break(absl::StrCat("the simulator gave no answer in ", seconds,
                     " s (see nlq-server's --worker-timeout)"));
}

void Worker::Break(const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (!broken_.exchange(true)) cause_ = cause;
}

std::string Worker::cause() const {
  const std::scoped_lock lock(mutex_);
  return cause_;
}

void Worker::AddEpisodes(int count) {
  batches_ += count > 0 ? 1 : -1;
  const int held = episodes_ += count;
  if (held > most_episodes_) most_episodes_ = held;
}

bool Worker::IsWornOut() {
  const size_t bytes = process_->ResidentBytes();
  // More episodes at once than ever before are a reason to have grown.
  if (const int most = most_episodes_; most > measured_episodes_) {
    measured_episodes_ = most;
    usual_bytes_ = bytes;
  }
  return spent_ || bytes > 2 * usual_bytes_ + kLeakSlackBytes;
}

}  // namespace nlq
