#include "server/equations/dynamics.h"

#include <algorithm>
#include <cmath>

#include "common/lists.h"
#include "common/runge_kutta.h"

namespace nlq {
namespace {

enum Bank : uint8_t { kStates, kDrive, kExogenous, kElapsed };

Instant Inputs(Graph& graph, const PlantSpec& spec) {
  return {.states = graph.Inputs(kStates, spec.description.n()),
          .applied = graph.Inputs(kDrive, spec.description.p()),
          .exogenous = graph.Inputs(kExogenous, spec.exogenous.rows())};
}

Tape CompileDiscrete(const Formula& right_side, const PlantSpec& spec) {
  Graph graph;
  Instant at = Inputs(graph, spec);
  for (int i = 0; i < spec.description.p(); ++i) {
    at.late.push_back(graph.Input(kDrive, LateRow(spec.actuators, i)));
  }
  return Tape(graph, {right_side.AddTo(graph, at)});
}

Tape CompileSubstep(const Formula& right_side, const PlantSpec& spec,
                    const Stretch& stretch, double h) {
  Graph graph;
  Instant at = Inputs(graph, spec);
  const int n = spec.description.n();
  for (size_t i = 0; i < stretch.rows.size(); ++i) {
    at.applied[i] = graph.Input(kDrive, stretch.rows[i]);
  }
  // The time runs on through the stages, as a state whose rate is 1.
  const std::optional<int> clock = spec.exogenous.clock();
  Nodes x = at.states;
  if (clock) {
    x.push_back(graph.Add(at.exogenous[*clock], graph.Input(kElapsed, 0)));
  }
  const auto rate = [&](const Nodes& stage) {
    at.states = stage;
    if (clock) at.exogenous[*clock] = stage.back();
    return Join(right_side.AddTo(graph, at), Nodes{graph.Constant(1)});
  };
  return Tape(graph, {Slice(RungeKutta(graph, x, h, rate).next, 0, n)});
}

}  // namespace

Stepper::Stepper(const Dynamics& dynamics, const PlantSpec& spec)
    : n_(spec.description.n()), timed_(spec.exogenous.clock()) {
  if (!dynamics.continuous) {
    parts_.push_back({CompileDiscrete(dynamics.right_side, spec), 1, 0, 0});
    substeps_ = 1;
    return;
  }
  const double dt = spec.description.dt;
  for (const Stretch& stretch : Stretches(spec.actuators)) {
    const double share = stretch.end - stretch.begin;
    // Each has them all, so that doubling them halves every substep.
    const int substeps = dynamics.substeps;
    const double h = share * dt / substeps;
    parts_.push_back({CompileSubstep(dynamics.right_side, spec, stretch, h),
                      substeps, stretch.begin * dt, h});
    substeps_ += substeps;
  }
}

void Stepper::Step(const Row* states, const Row* drive, const Row* exogenous,
                   Row* next) const {
  // The commonest case, and the one whose step is short enough for this to
  // show.
  if (substeps_ == 1 && !timed_) {
    parts_[0].tape.Run({states, drive, exogenous}, {next});
    return;
  }
  thread_local std::vector<Row> spare;
  spare.resize(n_);
  Row elapsed;
  int left = substeps_;
  for (const Part& part : parts_) {
    for (int k = 0; k < part.substeps; ++k, --left) {
      if (timed_) {
        std::ranges::fill(elapsed.lane, part.begin + k * part.substep_time);
      }
      // The two buffers take turns, and the last substep lands in `next`.
      Row* to = left % 2 == 1 ? next : spare.data();
      part.tape.Run({states, drive, exogenous, &elapsed}, {to});
      states = to;
    }
  }
}

size_t Stepper::Work() const {
  size_t work = 0;
  for (const Part& part : parts_) work += part.tape.Work() * part.substeps;
  return work;
}

}  // namespace nlq
