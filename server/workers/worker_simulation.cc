#include "server/workers/worker_simulation.h"

#include <algorithm>

#include "server/workers/exchange.h"

namespace nlq {
namespace {

// The episodes of a batch that one worker holds.
struct Part : Conversation {
  int first = 0;
  std::vector<uint8_t> running;  // As the worker was last told.

  int episodes() const { return static_cast<int>(running.size()); }
  bool active() const { return std::ranges::contains(running, 1); }

  // Returns whether that is news to the worker.
  bool Follow(std::span<const Ending> endings) {
    bool changed = false;
    for (int e = 0; e < episodes(); ++e) {
      if (!running[e] || endings[first + e] == Ending::kRunning) continue;
      running[e] = 0;
      changed = true;
    }
    return changed;
  }
};

class WorkerSimulation final : public Simulation {
 public:
  WorkerSimulation(const Wiring& wiring, const WorkerOptions& options,
                   uint32_t batch, const SimulationStart& start,
                   Outcome& outcome)
      : wiring_(wiring),
        options_(options),
        batch_(batch),
        cancelled_(start.cancelled),
        exogenous_(start.exogenous),
        feeds_(wiring.start_feeds, outcome.states.episodes()),
        outcome_(outcome),
        outputs_(static_cast<int>(wiring.outputs.size()),
                 outcome.states.episodes()) {}

  ~WorkerSimulation() override {
    for (Part& part : parts_) {
      if (!part.active()) continue;
      std::ranges::fill(part.running, 0);
      PostStop(part);
    }
  }

  absl::Status Begin(const SimulationStart& start,
                     std::vector<WorkerShare> shares) {
    ComputeFeeds();
    int first = 0;
    for (auto& [worker, episodes] : shares) {
      Part& part = parts_.emplace_back(
          Part{{std::move(worker)}, first, std::vector<uint8_t>(episodes, 1)});
      Open(part, FrameKind::kStart);
      part.frame.Append(start.seeds.subspan(first, episodes));
      values_.clear();
      for (int e = first; e < first + episodes; ++e) {
        Collect(feeds_, feeds_.rows(), e);
        if (start.placed) Collect(outcome_.states, outcome_.states.rows(), e);
      }
      part.frame.Append(values_);
      first += episodes;
    }
    Fail(first, outputs_.episodes() - first,
         "the simulator can't be started again; the server's log says why");
    return Converse(options_.start_seconds());
  }

  absl::Status Advance(const Tiles& actions,
                       std::span<const Ending> endings) override {
    Release(endings);
    ComputeFeeds();
    for (Part& part : parts_) {
      values_.clear();
      for (int e = part.first; e < part.first + part.episodes(); ++e) {
        for (const int action : wiring_.input_actions) {
          values_.push_back(actions.at(action, e));
        }
        Collect(feeds_, wiring_.step_feeds, e);
      }
      Open(part, FrameKind::kStep);
      part.frame.Append(values_);
    }
    return Converse(options_.step_seconds);
  }

  void Release(std::span<const Ending> endings) override {
    for (Part& part : parts_) {
      if (part.Follow(endings)) PostStop(part);
    }
    std::erase_if(parts_, [](const Part& part) { return !part.active(); });
  }

 private:
  void ComputeFeeds() {
    if (feeds_.rows() == 0) return;
    for (int k = 0; k < feeds_.tile_count(); ++k) {
      wiring_.feeds.Run({exogenous_.tile(k)}, {feeds_.tile(k)});
    }
  }

  void Collect(const Tiles& from, int rows, int episode) {
    for (int i = 0; i < rows; ++i) values_.push_back(from.at(i, episode));
  }

  void Open(Part& part, FrameKind kind) const {
    part.frame.header = {kind, batch_, static_cast<uint32_t>(part.episodes()),
                         static_cast<uint32_t>(outputs_.rows())};
    part.frame.body.clear();
  }

  void PostStop(Part& part) const {
    Open(part, FrameKind::kStop);
    part.frame.Append(part.running);
    part.worker->Post(part.frame);
  }

  absl::Status Converse(double seconds) {
    NLQ_RETURN_IF_ERROR(Exchange(parts_, seconds, cancelled_));
    for (const Part& part : parts_) {
      if (part.answered && Read(part)) continue;
      Fail(part.first, part.episodes(), part.worker->cause());
    }
    for (int k = 0; k < outputs_.tile_count(); ++k) {
      wiring_.states.Run({outputs_.tile(k)}, {outcome_.states.tile(k)});
    }
    return absl::OkStatus();
  }

  bool Read(const Part& part) {
    const size_t episodes = part.running.size();
    const size_t width = outputs_.rows();
    std::string_view body = part.frame.body;
    values_.resize(episodes * (width + 1));
    if (part.frame.header.kind != FrameKind::kResult ||
        body.size() < values_.size() * sizeof(double) + episodes) {
      part.worker->Break("the simulator's reply was garbled");
      return false;
    }
    TakeValues(body, values_);
    for (int e = 0; e < part.episodes(); ++e) {
      if (!part.running[e]) continue;
      const int episode = part.first + e;
      for (int i = 0; i < outputs_.rows(); ++i) {
        outputs_.at(i, episode) = values_[e * width + i];
      }
      outcome_.costs.at(0, episode) = values_[episodes * width + e];
      const Ending ending =
          std::min(static_cast<Ending>(body[e]), Ending::kFailed);
      if (ending != Ending::kRunning)
        outcome_.ends.push_back({episode, ending});
    }
    if (body.size() > episodes) outcome_.failure = body.substr(episodes);
    return true;
  }

  void Fail(int first, int count, const std::string& cause) {
    for (int e = first; e < first + count; ++e) {
      outcome_.ends.push_back({e, Ending::kFailed});
    }
    if (count > 0) outcome_.failure = cause;
  }

  const Wiring& wiring_;
  const WorkerOptions& options_;
  const uint32_t batch_;
  const Cancelled& cancelled_;
  const Tiles& exogenous_;
  Tiles feeds_;
  Outcome& outcome_;
  Tiles outputs_;
  std::vector<Part> parts_;  // Those with an episode running.
  std::vector<double> values_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Simulation>> StartWorkerSimulation(
    const Wiring& wiring, const WorkerOptions& options, uint32_t batch,
    std::vector<WorkerShare> shares, const SimulationStart& start,
    Outcome& outcome) {
  auto simulation = std::make_unique<WorkerSimulation>(wiring, options, batch,
                                                       start, outcome);
  NLQ_RETURN_IF_ERROR(simulation->Begin(start, std::move(shares)));
  return simulation;
}

}  // namespace nlq
