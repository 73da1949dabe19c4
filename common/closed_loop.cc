#include "common/closed_loop.h"

#include <algorithm>

#include "common/features.h"

namespace nlq {
namespace {

// The controller's inputs.
constexpr int kStateBank = 0;
constexpr int kGainBank = 1;
constexpr int kExcitationBank = 2;

bool SharesGains(const RolloutRequest& request, const Description& plant) {
  return request.gains.size() == request.GainCount(plant);
}

absl::StatusOr<Tape> CompileController(const Description& plant,
                                       const RolloutRequest& request) {
  Graph graph;
  NLQ_ASSIGN_OR_RETURN(const Nodes psi,
                       AddFeatures(plant, request.basis,
                                   graph.Inputs(kStateBank, plant.n()), graph));
  Nodes actions = SharesGains(request, plant)
                      ? graph.MultiplyDense(request.gains, psi)
                      : graph.MultiplyByInput(kGainBank, plant.p(), psi);
  for (int i = 0; i < plant.p(); ++i) {
    actions[i] = graph.Sub(graph.Constant(plant.trim[i]), actions[i]);
    if (request.excitation.empty()) continue;
    actions[i] =
        graph.Clip(graph.Add(actions[i], graph.Input(kExcitationBank, i)),
                   plant.action_limit.min[i], plant.action_limit.max[i]);
  }
  return Tape(graph, {actions});
}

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

absl::StatusOr<std::unique_ptr<ClosedLoop>> ClosedLoop::Create(
    Plant& plant, const RolloutRequest& request) {
  NLQ_ASSIGN_OR_RETURN(Tape controller,
                       CompileController(plant.description(), request));
  return std::unique_ptr<ClosedLoop>(
      new ClosedLoop(plant, request, std::move(controller)));
}

ClosedLoop::ClosedLoop(Plant& plant, const RolloutRequest& request,
                       Tape controller)
    : plant_(plant), request_(request), controller_(std::move(controller)) {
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
  Tiles gains(SharesGains(request_, plant)
                  ? 0
                  : static_cast<int>(request_.GainCount(plant)),
              count);
  gains.Read(part.gains);
  Tiles excitation(part.excitation.empty() ? 0 : plant.p(), count);
  Tiles actions(plant.p(), count);
  Tiles costs(1, count);

  NLQ_ASSIGN_OR_RETURN(const auto batch, plant_.Start(part.start, cancelled));
  const Observation& seen = batch->observation();
  if (request_.record) RecordStart(first, seen);
  while (seen.running > 0) {
    if (!part.excitation.empty()) {
      excitation.Read(part.excitation.subspan(seen.time * p),
                      part.start.horizon * p);
    }
    for (int k = 0; k < actions.tile_count(); ++k) {
      controller_.Run({seen.states.tile(k), gains.tile(k), excitation.tile(k)},
                      {actions.tile(k)});
    }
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
