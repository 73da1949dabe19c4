#include "server/simulated_batch.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "server/counters.h"

namespace nlq {
namespace {

uint32_t Outside(const Row* rows, const Bounds& bounds) {
  return LanesOutside(rows, bounds.min, bounds.max);
}

template <typename Function>
void ForLanes(uint32_t lanes, Function function) {
  for (; lanes != 0; lanes &= lanes - 1) function(std::countr_zero(lanes));
}

}  // namespace

SimulatedBatch::SimulatedBatch(const EpisodeRules& rules,
                               const StartRequest& request,
                               EpisodeSlots::Lease lease, Cancelled cancelled,
                               Served& served)
    : rules_(rules),
      horizon_(request.horizon),
      cancelled_(std::move(cancelled)),
      served_(served),
      released_at_(request.episodes()),
      tiles_(TileCount(request.episodes())),
      applied_(rules.drive_rows, request.episodes()),
      exogenous_(rules.spec.exogenous.rows(), request.episodes()),
      history_(static_cast<int>(rules.first_history.size()),
               request.episodes()),
      next_history_(history_),
      seen_(rules.published.n(), request.episodes()),
      outcome_{.states = Tiles(rules.spec.description.n(), request.episodes()),
               .costs = seen_.costs},
      lease_(std::move(lease)) {
  for (int k = 0; k < applied_.tile_count(); ++k) {
    const int lanes = std::min(kLanes, request.episodes() - k * kLanes);
    TileState& tile = tiles_[k];
    std::copy_n(request.seeds.begin() + ptrdiff_t{k} * kLanes, lanes,
                tile.keys.seed);
    tile.present = tile.running = ~uint32_t{0} >> (kLanes - lanes);
    if (exogenous_.rows() > 0) {
      rules.spec.exogenous.Advance(tile.keys, 0, exogenous_.tile(k));
    }
    for (int row = 0; row < history_.rows(); ++row) {
      std::ranges::fill(history_.tile(k)[row].lane, rules.first_history[row]);
    }
  }
}

SimulatedBatch::~SimulatedBatch() {
  if (plant_steps_ == 0) return;
  served_.steps += plant_steps_;
  served_.episodes += seen_.states.episodes();
}

absl::Status SimulatedBatch::Begin(Simulator& simulator,
                                   const StartRequest& request) {
  const PlantSpec& spec = rules_.spec;
  if (!request.starts.empty()) {
    outcome_.states.Read(request.starts);
  } else if (spec.initial_state) {
    for (int k = 0; k < applied_.tile_count(); ++k) {
      spec.initial_state->Sample(spec.description.setpoint, tiles_[k].keys,
                                 exogenous_.tile(k), outcome_.states.tile(k));
    }
  }
  const bool placed = !request.starts.empty() || spec.initial_state;
  NLQ_ASSIGN_OR_RETURN(
      simulation_,
      simulator.Start({request.seeds, horizon_, placed, cancelled_, exogenous_},
                      outcome_));
  plant_steps_ = request.episodes();
  Observe();
  return absl::OkStatus();
}

absl::Status SimulatedBatch::Step(const Tiles& actions) {
  constexpr int kStepsPerPoll = 8;
  if (seen_.running == 0) return BadInput("every episode has ended");
  if (++seen_.time % kStepsPerPoll == 0 && cancelled_()) {
    return absl::CancelledError("cancelled");
  }
  plant_steps_ += seen_.running;
  for (int k = 0; k < applied_.tile_count(); ++k) Prepare(k, actions);
  if (history_.rows() > 0) std::swap(history_, next_history_);
  if (seen_.running > 0) {
    NLQ_RETURN_IF_ERROR(simulation_->Advance(applied_, seen_.endings));
  }
  Observe();
  return absl::OkStatus();
}

void SimulatedBatch::Prepare(int tile, const Tiles& actions) {
  TileState& lanes = tiles_[tile];
  lanes.stepped = lanes.running;
  rules_.prepare.Run(
      {outcome_.states.tile(tile), actions.tile(tile), exogenous_.tile(tile),
       history_.tile(tile)},
      {applied_.tile(tile), seen_.costs.tile(tile), next_history_.tile(tile)});
  // Such an action must never reach a simulator, which may be driving a rig.
  const uint32_t broken =
      lanes.running & Outside(actions.tile(tile), rules_.finite_actions);
  if (broken == 0) return;
  EndLanes(tile, broken, Ending::kDiverged);
  ForLanes(broken, [&](int lane) { seen_.costs.tile(tile)->lane[lane] = NAN; });
}

void SimulatedBatch::Observe() {
  // A broken simulator's states mean nothing, so those episodes end first.
  for (const auto [episode, ending] : outcome_.ends) {
    if (ending != Ending::kFailed) continue;
    End(episode, ending);
    seen_.costs.at(0, episode) = 0;
    seen_.failure = outcome_.failure;
  }
  for (int k = 0; k < applied_.tile_count(); ++k) {
    Report(k);
    Judge(k);
  }
  for (const auto [episode, ending] : outcome_.ends) End(episode, ending);
  outcome_.ends.clear();
  if (seen_.time == horizon_) {
    // All at once, which counts where episodes are short.
    for (size_t e = 0; e < seen_.endings.size(); ++e) {
      if (seen_.endings[e] != Ending::kRunning) continue;
      seen_.endings[e] = Ending::kHorizon;
      seen_.steps[e] = horizon_;
    }
    seen_.running = 0;
  }
  if (seen_.running == 0) {
    simulation_.reset();
    lease_.reset();
  } else if (seen_.running < released_at_) {
    released_at_ = seen_.running;
    simulation_->Release(seen_.endings);
  }
}

void SimulatedBatch::Report(int tile) {
  const TileState& lanes = tiles_[tile];
  const int n = seen_.states.rows();
  Row* truth = outcome_.states.tile(tile);
  Row* reported = seen_.states.tile(tile);
  Row& costs = *seen_.costs.tile(tile);
  const uint32_t ended = lanes.present & ~lanes.running;
  if (seen_.time > 0) {
    rules_.process_noise.AddTo(truth, lanes.keys,
                               Counter(seen_.time, Purpose::kProcess));
    if (exogenous_.rows() > 0) {
      rules_.spec.exogenous.Advance(lanes.keys, seen_.time,
                                    exogenous_.tile(tile));
    }
    if (!rules_.spec.cost) {
      ForLanes(lanes.running, [&](int lane) {
        costs.lane[lane] = outcome_.costs.tile(tile)->lane[lane];
      });
    }
    ForLanes(ended & ~lanes.stepped, [&](int lane) { costs.lane[lane] = 0; });
  }
  thread_local std::vector<Row> before;
  if (ended != 0) before.assign(reported, reported + n);
  rules_.wrapped_states.ApplyTo(truth);
  if (rules_.measure) {
    rules_.measure->Run(
        {truth, nullptr, exogenous_.tile(tile), history_.tile(tile)},
        {reported});
  } else {
    CopyRows(truth, n, reported);
  }
  rules_.measurement_noise.AddTo(reported, lanes.keys,
                                 Counter(seen_.time, Purpose::kMeasurement));
  rules_.readings.ApplyTo(reported);
  ForLanes(ended, [&](int lane) {
    for (int i = 0; i < n; ++i) reported[i].lane[lane] = before[i].lane[lane];
  });
}

void SimulatedBatch::Judge(int tile) {
  Row* truth = outcome_.states.tile(tile);
  const uint32_t running = tiles_[tile].running;
  EndLanes(tile, running & Outside(seen_.costs.tile(tile), rules_.finite_cost),
           Ending::kDiverged);
  if (rules_.measure) {
    EndLanes(tile,
             running & Outside(seen_.states.tile(tile), rules_.finite_outputs),
             Ending::kDiverged);
  }
  const uint32_t outside = Outside(truth, rules_.allowed);
  if (outside == 0) return;
  const uint32_t diverged = Outside(truth, rules_.undiverged);
  EndLanes(tile, running & outside, Ending::kTerminated);
  EndLanes(tile, running & diverged, Ending::kDiverged);
  // An idle lane's huge values would put the whole vector on a slow path.
  const std::vector<double>& setpoint = rules_.spec.description.setpoint;
  ForLanes(diverged, [&](int lane) {
    for (size_t i = 0; i < setpoint.size(); ++i) {
      truth[i].lane[lane] = setpoint[i];
    }
  });
}

void SimulatedBatch::End(int episode, Ending ending) {
  Ending& current = seen_.endings[episode];
  if (current == Ending::kRunning) {
    tiles_[episode / kLanes].running &= ~(uint32_t{1} << episode % kLanes);
    seen_.steps[episode] = seen_.time;
    --seen_.running;
  }
  if (seen_.steps[episode] == seen_.time) current = std::max(current, ending);
}

void SimulatedBatch::EndLanes(int tile, uint32_t lanes, Ending ending) {
  ForLanes(lanes, [&](int lane) { End(tile * kLanes + lane, ending); });
}

}  // namespace nlq
