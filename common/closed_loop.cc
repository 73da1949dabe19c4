#include "common/closed_loop.h"

#include <algorithm>
#include <utility>

#include "common/compute/kernels.h"
#include "common/controller.h"
#include "common/perturbation.h"

namespace nlq {
namespace {

// The controller's inputs.
constexpr int kStateBank = 0;
constexpr int kGainBank = 1;
constexpr int kExcitationBank = 2;
constexpr int kMemoryBank = 3;

// Stores one episode of `from` as entry `index` of a trajectory array.
void Store(const Tiles& from, int episode, size_t index,
           std::vector<double>& to) {
  for (int row = 0; row < from.rows(); ++row) {
    to[index * from.rows() + row] = from.at(row, episode);
  }
}

bool HasOneLaw(const RolloutRequest& request, const Description& plant) {
  return request.SharesGains(plant) && request.perturbation == 0;
}

}  // namespace

absl::StatusOr<ClosedLoop::Law> ClosedLoop::CompileLaw(
    const Description& plant, const RolloutRequest& request) {
  const Policy policy = request.Structure();
  const auto product = [&](Graph& graph, Block block, const Nodes& operand) {
    if (block != Block::kGains) {
      return graph.MultiplyDense(Entries(policy, block), operand);
    }
    return HasOneLaw(request, plant)
               ? graph.MultiplyDense(request.gains, operand)
               : graph.MultiplyByInput(kGainBank, plant.p(), operand);
  };
  NLQ_ASSIGN_OR_RETURN(const Controller controller,
                       Controller::Create(plant, policy, product));
  Law law{.memory_size = controller.memory_size()};
  Graph graph;
  const Nodes outputs = graph.Inputs(kStateBank, plant.n());
  const Nodes memory = graph.Inputs(kMemoryBank, law.memory_size);
  const Nodes excitation =
      graph.Inputs(kExcitationBank, request.excitation.empty() ? 0 : plant.p());
  const Controller::Step step =
      controller.Respond(graph, memory, outputs, excitation);
  law.step = Tape(graph, {step.requested, step.memory});
  if (law.memory_size > 0) {
    law.start = Tape(graph, {controller.Start(graph, outputs)});
  }
  return law;
}

absl::StatusOr<std::unique_ptr<ClosedLoop>> ClosedLoop::Create(
    Plant& plant, const RolloutRequest& request) {
  NLQ_ASSIGN_OR_RETURN(Law law, CompileLaw(plant.description(), request));
  return std::unique_ptr<ClosedLoop>(
      new ClosedLoop(plant, request, std::move(law)));
}

ClosedLoop::ClosedLoop(Plant& plant, const RolloutRequest& request, Law law)
    : plant_(plant), request_(request), law_(std::move(law)) {
  const size_t episodes = request.start.seeds.size();
  result_.costs.resize(episodes);
  result_.endings.resize(episodes);
  result_.steps.resize(episodes);
  if (!request.record) return;
  const size_t steps = episodes * request.start.horizon;
  result_.states.resize((steps + episodes) * plant.description().n());
  result_.actions.resize(steps * plant.description().p());
  result_.step_costs.resize(steps);
}

absl::StatusOr<ClosedLoop::Lockstep> ClosedLoop::Begin(
    int first, int count, const Cancelled& cancelled) {
  const RolloutRequest part =
      request_.Slice(plant_.description(), first, count);
  NLQ_ASSIGN_OR_RETURN(auto batch, plant_.Start(part.start, cancelled));
  return Lockstep(*this, first, part, std::move(batch));
}

absl::Status ClosedLoop::Run(int first, int count, const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(Lockstep batch, Begin(first, count, cancelled));
  while (!batch.done()) NLQ_RETURN_IF_ERROR(batch.Step());
  return absl::OkStatus();
}

absl::Status ClosedLoop::RunAll(int batch_size, const Cancelled& cancelled) {
  if (const int most = plant_.description().max_episodes; most > 0) {
    batch_size = std::min(batch_size, most);
  }
  const int episodes = request_.start.episodes();
  for (int first = 0; first < episodes; first += batch_size) {
    NLQ_RETURN_IF_ERROR(
        Run(first, std::min(batch_size, episodes - first), cancelled));
  }
  return absl::OkStatus();
}

ClosedLoop::Lockstep::Lockstep(ClosedLoop& loop, int first,
                               const RolloutRequest& part,
                               std::unique_ptr<Batch> batch)
    : loop_(loop),
      first_(first),
      all_excitation_(part.excitation),
      batch_(std::move(batch)),
      seen_(batch_->observation()) {
  const Description& plant = loop.plant_.description();
  const int count = part.start.episodes();
  if (part.perturbation > 0) {
    gains_ = PerturbedGains(part.start.seeds, part.gains, part.perturbation);
  } else if (!HasOneLaw(loop.request_, plant)) {
    gains_ = Tiles(static_cast<int>(part.GainCount(plant)), count);
    gains_.Read(part.gains);
  }
  excitation_ = Tiles(all_excitation_.empty() ? 0 : plant.p(), count);
  actions_ = Tiles(plant.p(), count);
  costs_ = Tiles(1, count);
  memory_ = next_memory_ = Tiles(loop.law_.memory_size, count);
  for (int k = 0; memory_.rows() > 0 && k < memory_.tile_count(); ++k) {
    loop.law_.start.Run({seen_.states.tile(k)}, {memory_.tile(k)});
  }
  if (part.record) RecordStart();
  if (done()) Finish();
}

absl::Status ClosedLoop::Lockstep::Step() {
  if (!all_excitation_.empty()) {
    const size_t p = actions_.rows();
    excitation_.Read(all_excitation_.subspan(seen_.time * p),
                     loop_.request_.start.horizon * p);
  }
  for (int k = 0; k < actions_.tile_count(); ++k) {
    loop_.law_.step.Run({seen_.states.tile(k), gains_.tile(k),
                         excitation_.tile(k), memory_.tile(k)},
                        {actions_.tile(k), next_memory_.tile(k)});
  }
  if (memory_.rows() > 0) std::swap(memory_, next_memory_);
  NLQ_RETURN_IF_ERROR(batch_->Step(actions_));
  for (int k = 0; k < costs_.tile_count(); ++k) {
    AddScaled(1, *seen_.costs.tile(k), *costs_.tile(k));
  }
  if (loop_.request_.record) RecordStep();
  if (done()) Finish();
  return absl::OkStatus();
}

void ClosedLoop::Lockstep::RecordStart() {
  const size_t horizon = loop_.request_.start.horizon;
  for (int e = 0; e < actions_.episodes(); ++e) {
    Store(seen_.states, e, (first_ + e) * (horizon + 1), loop_.result_.states);
  }
}

void ClosedLoop::Lockstep::RecordStep() {
  const size_t horizon = loop_.request_.start.horizon;
  RolloutResult& result = loop_.result_;
  for (int e = 0; e < actions_.episodes(); ++e) {
    if (seen_.endings[e] != Ending::kRunning && seen_.steps[e] < seen_.time) {
      continue;
    }
    const size_t step = (first_ + e) * horizon + seen_.time - 1;
    Store(seen_.states, e, (first_ + e) * (horizon + 1) + seen_.time,
          result.states);
    Store(actions_, e, step, result.actions);
    Store(seen_.costs, e, step, result.step_costs);
  }
}

void ClosedLoop::Lockstep::Finish() {
  RolloutResult& result = loop_.result_;
  costs_.Write(std::span(result.costs).subspan(first_));
  std::ranges::copy(seen_.endings, result.endings.begin() + first_);
  std::ranges::copy(seen_.steps, result.steps.begin() + first_);
  if (seen_.failure.empty()) return;
  const std::scoped_lock lock(loop_.failure_mutex_);
  if (result.failure.empty()) result.failure = seen_.failure;
}

}  // namespace nlq
