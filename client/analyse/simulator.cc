#include "client/analyse/simulator.h"

#include <algorithm>
#include <cmath>

#include "client/math/graph_values.h"
#include "common/compute/flush_denormals.h"
#include "common/compute/pullback.h"
#include "common/features.h"
#include "common/limits.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {
namespace {

// kProbe holds a 1 in the last step, then p zeros that are added to the action
// so that there is something to differentiate by.
enum Bank { kState, kNoise, kProbe, kSums, kGainsOrAdjoint };

// Simulated states stop this many times their scale from the setpoint.
constexpr double kFarthest = 300;
// The barrier starts this share of the way back from the safe region's edge.
constexpr double kBarrierDepth = 0.04;
constexpr int kNoiseRows = 1 << 14;
// A large plant's gradients outgrow the cache, so they are added to only once
// in this many steps.
constexpr int kStretch = 16;

// Drawing fresh noise would take longer than the rest of a step, so each step
// reads a random stretch of this table.
const Row* NoiseRows(uint64_t seed, Index tile, int time) {
  static const auto* const table = [] {
    auto* rows = new std::vector<Row>(kNoiseRows + 2 * kMaxStates);
    for (size_t i = 0; i < rows->size(); ++i) FillNormal(i, (*rows)[i].lane);
    return rows;
  }();
  return &(*table)[DeriveSeed(seed, tile, time) % kNoiseRows];
}

Node AddBarrier(const Model& model, const Nodes& x, Graph& graph) {
  Nodes depths;
  for (int i = 0; i < std::ssize(x); ++i) {
    for (const double edge : {model.safe.min[i], model.safe.max[i]}) {
      const double depth = kBarrierDepth * (edge - model.plant.setpoint[i]);
      if (!std::isfinite(depth) || depth == 0) continue;
      const Node past = graph.Mul(graph.Sub(x[i], graph.Constant(edge - depth)),
                                  graph.Constant(1 / depth));
      depths.push_back(graph.Apply(Op::kMax, past, graph.Constant(0)));
    }
  }
  return depths.empty() ? graph.Constant(0) : graph.Dot(depths, depths);
}

std::vector<Row> DisturbanceRows(const Scenarios& scenarios, Index first,
                                 Index count) {
  const Matrix& shape = scenarios.disturbances[first];
  std::vector<Row> rows(shape.size());
  for (Index lane = 0; lane < count; ++lane) {
    const std::vector<double> values =
        ToRows(scenarios.disturbances[first + lane]);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].lane[lane] = values[i];
  }
  return rows;
}

// Takes the gradient, a stretch's slopes by action (p x kStretch) and its
// features (kStretch x (n + d)), and adds what the stretch contributes.
Tape CompileAccumulation(int p, int features) {
  Graph graph;
  Nodes sums = graph.Inputs(0, p * features);
  for (int j = 0; j < features; ++j) {
    Nodes seen;
    for (int t = 0; t < kStretch; ++t) {
      seen.push_back(graph.Input(2, t * features + j));
    }
    const Nodes terms = graph.MultiplyByInput(1, p, seen);
    for (int k = 0; k < p; ++k) {
      sums[k * features + j] = graph.Sub(sums[k * features + j], terms[k]);
    }
  }
  return Tape(graph, {sums});
}

Matrix TileMatrix(const Row* tile, Index episodes, Index rows) {
  Matrix matrix(episodes, rows);
  StoreTile(tile, 0, matrix);
  return matrix;
}

}  // namespace

struct ModelSimulator::Step {
  Nodes state, probe, features, next;
  Node cost, penalty;
};

struct ModelSimulator::Tapes {
  Tape forward, backward, accumulate;
};

ModelSimulator::ModelSimulator(const Model& model,
                               std::vector<std::string> basis, int horizon,
                               Penalties penalties)
    : model_(&model),
      basis_(std::move(basis)),
      horizon_(horizon),
      penalties_(std::move(penalties)) {}

ModelSimulator::Step ModelSimulator::AddStep(Graph& graph, const Matrix& gains,
                                             bool disturbed) const {
  const Description& plant = model_->plant;
  const Noise& noise = model_->noise;
  const int n = plant.n();
  const int p = plant.p();
  Step step{.state = graph.Inputs(kState, model_->StateCount()),
            .probe = Slice(graph.Inputs(kProbe, 1 + p), 1, p)};
  const Nodes x = Slice(step.state, 0, n);
  Nodes seen = x;
  for (int i = 0; i < n && !disturbed; ++i) {
    if (noise.sensor[i] == 0) continue;
    seen[i] = graph.Add(seen[i], graph.Mul(graph.Constant(noise.sensor[i]),
                                           graph.Input(kNoise, n + i)));
  }
  step.features = AddFeatures(plant, basis_, seen, graph).value();
  const Nodes feedback =
      gains.rows() == 1
          ? graph.Multiply(ToRows(gains), step.features)
          : graph.MultiplyByInput(kGainsOrAdjoint, p, step.features);
  const Nodes u =
      graph.Shift(graph.AddScaled(step.probe, -1, feedback), 1, plant.trim);
  Nodes applied;
  for (int k = 0; k < p; ++k) {
    applied.push_back(
        graph.Clip(u[k], plant.action_limit.min[k], plant.action_limit.max[k]));
  }
  step.cost = model_->cost.Add(
      plant, x, model_->cost.quadratic.on_applied ? applied : u, graph);
  const Nodes stepped = model_->AddStep(step.state, applied, graph);
  step.next = Slice(stepped, 0, n);
  const int sources = static_cast<int>(noise.process.cols());
  if (disturbed || sources > 0) {
    step.next = graph.AddScaled(
        step.next, 1,
        disturbed ? graph.Inputs(kNoise, n)
                  : graph.Multiply(ToRows(noise.process),
                                   graph.Inputs(kNoise, sources)));
  }
  for (int i = 0; i < n; ++i) {
    const double reach = kFarthest * model_->tangent.scale[i];
    step.next[i] = graph.Clip(step.next[i], plant.setpoint[i] - reach,
                              plant.setpoint[i] + reach);
  }
  step.penalty = graph.Mul(graph.Constant(penalties_.barrier),
                           AddBarrier(*model_, step.next, graph));
  if (penalties_.terminal.size() > 0) {
    const Nodes last = graph.Shift(step.next, -1, plant.setpoint);
    const Node charge =
        graph.Dot(last, graph.Multiply(ToRows(penalties_.terminal), last));
    step.penalty =
        graph.Add(step.penalty, graph.Mul(graph.Input(kProbe, 0), charge));
  }
  step.next = Join(step.next, Slice(stepped, n, model_->StateCount() - n));
  return step;
}

ModelSimulator::Tapes ModelSimulator::Compile(const Matrix& gains,
                                              bool disturbed, Want want) const {
  Graph graph;
  const Step step = AddStep(graph, gains, disturbed);
  const Nodes sums =
      graph.AddScaled(graph.Inputs(kSums, 2), 1, {step.cost, step.penalty});
  const Nodes path =
      want == kPaths ? Join(step.features, {step.cost}) : Nodes();
  Tapes tapes{.forward = Tape(graph, {step.next, sums, path})};
  if (want != kGradients) return tapes;

  const int n = model_->StateCount();
  const Nodes slopes =
      Pullback(graph, Join(step.next, {graph.Add(step.cost, step.penalty)}),
               Join(graph.Inputs(kGainsOrAdjoint, n), {graph.Constant(1)}),
               Join(step.state, step.probe));
  const int p = model_->plant.p();
  tapes.backward =
      Tape(graph, {Slice(slopes, 0, n), Slice(slopes, n, p), step.features});
  tapes.accumulate =
      CompileAccumulation(p, static_cast<int>(step.features.size()));
  return tapes;
}

SimulatedTile ModelSimulator::RunTile(const Tapes& tapes, const Matrix& gains,
                                      const Scenarios& scenarios, Want want,
                                      Index first) const {
  const Index n = model_->StateCount();
  const Index features = model_->plant.n() + std::ssize(basis_);
  const Index count = std::min<Index>(kLanes, scenarios.starts.rows() - first);
  std::vector<Row> disturbances;
  if (!scenarios.disturbances.empty()) {
    disturbances = DisturbanceRows(scenarios, first, count);
  }
  std::vector<const Row*> noise(horizon_);
  for (int t = 0; t < horizon_; ++t) {
    noise[t] = disturbances.empty()
                   ? NoiseRows(scenarios.seed, first, t)
                   : &disturbances[t * Index{model_->plant.n()}];
  }
  std::vector<Row> probes(2 + model_->plant.p());
  std::ranges::fill(probes[0].lane, 1);
  const auto probe = [&](int t) { return &probes[t + 1 == horizon_ ? 0 : 1]; };
  std::vector<Row> own_gains(gains.rows() > 1 ? gains.cols() : 0);
  if (gains.rows() > 1) LoadTile(gains, first, own_gains.data());

  SimulatedTile tile{.first = first};
  if (want == kPaths) tile.step_costs.resize(count, horizon_);
  std::vector<Row> states((horizon_ + 1) * n);
  std::vector<Row> path(features + 1);
  std::vector<Row> sums(2);
  std::vector<Row> next_sums(2);
  LoadTile(scenarios.starts, first, states.data());
  for (int t = 0; t < horizon_; ++t) {
    tapes.forward.Run(
        {&states[t * n], noise[t], probe(t), sums.data(), own_gains.data()},
        {&states[(t + 1) * n], next_sums.data(), path.data()});
    sums.swap(next_sums);
    if (want != kPaths) continue;
    tile.features.push_back(TileMatrix(path.data(), count, features));
    tile.step_costs.col(t) = TileMatrix(&path[features], count, 1);
  }
  tile.costs = TileMatrix(sums.data(), count, 1);
  tile.penalties = TileMatrix(&sums[1], count, 1);
  if (want != kGradients) return tile;

  sums.assign(gains.cols(), Row{});
  next_sums = sums;
  std::vector<Row> adjoint(n);
  std::vector<Row> earlier(n);
  std::vector<Row> slopes(model_->plant.p());
  std::vector<Row> stretch_slopes(kStretch * slopes.size());
  std::vector<Row> stretch_features(kStretch * features);
  for (int t = horizon_ - 1; t >= 0; --t) {
    const int slot = t % kStretch;
    tapes.backward.Run(
        {&states[t * n], noise[t], probe(t), nullptr, adjoint.data()},
        {earlier.data(), slopes.data(), &stretch_features[slot * features]});
    adjoint.swap(earlier);
    for (size_t k = 0; k < slopes.size(); ++k) {
      stretch_slopes[k * kStretch + slot] = slopes[k];
    }
    if (slot > 0) continue;
    tapes.accumulate.Run(
        {sums.data(), stretch_slopes.data(), stretch_features.data()},
        {next_sums.data()});
    sums.swap(next_sums);
  }
  tile.gradients = TileMatrix(sums.data(), count, gains.cols());
  return tile;
}

void ModelSimulator::Run(
    const Matrix& gains, const Scenarios& scenarios, Want want,
    absl::FunctionRef<void(const SimulatedTile&)> visit) const {
  const Tapes tapes = Compile(gains, !scenarios.disturbances.empty(), want);
  ParallelFor(TileCount(static_cast<int>(scenarios.starts.rows())), [&](int i) {
    const FlushDenormals flush;
    visit(RunTile(tapes, gains, scenarios, want, Index{i} * kLanes));
  });
}

Vector ModelSimulator::Costs(const Matrix& gains,
                             const Scenarios& scenarios) const {
  Vector costs(scenarios.starts.rows());
  Run(gains, scenarios, kCosts, [&](const SimulatedTile& tile) {
    costs.segment(tile.first, tile.costs.size()) = tile.costs;
  });
  return costs;
}

double ModelSimulator::Work() const {
  const Description& plant = model_->plant;
  const Index gains = plant.p() * (plant.n() + std::ssize(basis_));
  const Tapes tapes = Compile(Matrix::Ones(1, gains), false, kGradients);
  const size_t step = tapes.forward.Work() + tapes.backward.Work() +
                      tapes.accumulate.Work() / kStretch;
  return static_cast<double>(horizon_ * step);
}

}  // namespace nlq
