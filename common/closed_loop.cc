#include "common/closed_loop.h"

#include <algorithm>
#include <utility>

#include "common/controller.h"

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

void Accumulate(const Row& __restrict term, Row& __restrict sum) {
  for (int lane = 0; lane < kLanes; ++lane) sum.lane[lane] += term.lane[lane];
}

}  // namespace

absl::StatusOr<ClosedLoop::Law> ClosedLoop::CompileLaw(
    const Description& plant, const RolloutRequest& request) {
  const Policy policy = request.Structure();
  const auto product = [&](Graph& graph, Block block, const Nodes& operand) {
    if (block != Block::kGains) {
      return graph.MultiplyDense(Entries(policy, block), operand);
    }
    return request.SharesGains(plant)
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

absl::Status ClosedLoop::Run(int first, int count, const Cancelled& cancelled) {
  const Description& plant = plant_.description();
  const RolloutRequest part = request_.Slice(plant, first, count);
  const size_t p = plant.p();
  Tiles gains(request_.SharesGains(plant)
                  ? 0
                  : static_cast<int>(request_.GainCount(plant)),
              count);
  gains.Read(part.gains);
  Tiles excitation(part.excitation.empty() ? 0 : plant.p(), count);
  Tiles actions(plant.p(), count);
  Tiles costs(1, count);
  Tiles memory(law_.memory_size, count);
  Tiles next_memory(law_.memory_size, count);

  NLQ_ASSIGN_OR_RETURN(const auto batch, plant_.Start(part.start, cancelled));
  const Observation& seen = batch->observation();
  if (request_.record) RecordStart(first, seen);
  for (int k = 0; law_.memory_size > 0 && k < memory.tile_count(); ++k) {
    law_.start.Run({seen.states.tile(k)}, {memory.tile(k)});
  }
  while (seen.running > 0) {
    if (!part.excitation.empty()) {
      excitation.Read(part.excitation.subspan(seen.time * p),
                      part.start.horizon * p);
    }
    for (int k = 0; k < actions.tile_count(); ++k) {
      law_.step.Run({seen.states.tile(k), gains.tile(k), excitation.tile(k),
                     memory.tile(k)},
                    {actions.tile(k), next_memory.tile(k)});
    }
    if (law_.memory_size > 0) std::swap(memory, next_memory);
    NLQ_RETURN_IF_ERROR(batch->Step(actions));
    for (int k = 0; k < costs.tile_count(); ++k) {
      Accumulate(*seen.costs.tile(k), *costs.tile(k));
    }
    if (request_.record) RecordStep(first, actions, seen);
  }
  Finish(first, costs, seen);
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

void ClosedLoop::RecordStart(int first, const Observation& seen) {
  const size_t horizon = request_.start.horizon;
  for (int e = 0; e < seen.states.episodes(); ++e) {
    Store(seen.states, e, (first + e) * (horizon + 1), result_.states);
  }
}

void ClosedLoop::RecordStep(int first, const Tiles& actions,
                            const Observation& seen) {
  const size_t horizon = request_.start.horizon;
  for (int e = 0; e < actions.episodes(); ++e) {
    if (seen.endings[e] != Ending::kRunning && seen.steps[e] < seen.time) {
      continue;
    }
    const size_t step = (first + e) * horizon + seen.time - 1;
    Store(seen.states, e, (first + e) * (horizon + 1) + seen.time,
          result_.states);
    Store(actions, e, step, result_.actions);
    Store(seen.costs, e, step, result_.step_costs);
  }
}

void ClosedLoop::Finish(int first, const Tiles& costs,
                        const Observation& seen) {
  costs.Write(std::span(result_.costs).subspan(first));
  std::ranges::copy(seen.endings, result_.endings.begin() + first);
  std::ranges::copy(seen.steps, result_.steps.begin() + first);
  if (seen.failure.empty()) return;
  const std::scoped_lock lock(failure_mutex_);
  if (result_.failure.empty()) result_.failure = seen.failure;
}

}  // namespace nlq
