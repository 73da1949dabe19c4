#include "client/analyse/simulator.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "client/math/interruption.h"
#include "common/compute/flush_denormals.h"
#include "common/compute/pullback.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {
namespace {

// kProbe holds a 1 in the last step, then zeros that are added to the
// controller's products so that there is something to differentiate by.
enum Bank { kState, kNoise, kProbe, kSumsOrNext, kGainsOrAdjoint };
// The rows of the sums.
enum Sum { kCost, kPenalty, kExcursion, kLastCost, kSumCount };

// A large plant's gradients outgrow the cache, so they are added to only once
// in this many steps.
constexpr int kStretch = 16;

// For each finite edge of the safe region, how far towards it the outputs are:
// 0 at the setpoint, and 1 at the edge.
Nodes Excursions(const Model& model, const Nodes& y, Graph& graph) {
  Nodes excursions;
  for (int i = 0; i < model.plant.n(); ++i) {
    const double setpoint = model.plant.setpoint[i];
    for (const double edge : {model.safe.min[i], model.safe.max[i]}) {
      if (!std::isfinite(edge) || edge == setpoint) continue;
      excursions.push_back(graph.Mul(graph.Sub(y[i], graph.Constant(setpoint)),
                                     graph.Constant(1 / (edge - setpoint))));
    }
  }
  return excursions;
}

Node Barrier(Nodes excursions, double height, Graph& graph) {
  const double depth = kAnalyse.barrier_depth;
  for (Node& past : excursions) {
    past = graph.Clip(graph.Sub(past, graph.Constant(1 - depth)), 0, INFINITY);
  }
  return graph.Dot({graph.Constant(height / (depth * depth))},
                   {graph.Dot(excursions, excursions)});
}

// Of a step that ends in `next`, which is the state and then the memory.
Node Penalty(const Model& model, const Penalties& penalties, const Nodes& next,
             Graph& graph) {
  const Node barrier =
      Barrier(Excursions(model, next, graph), penalties.barrier, graph);
  if (penalties.terminal.size() == 0) return barrier;
  std::vector<double> origin = model.Origin();
  origin.resize(next.size());
  const Nodes last = graph.Shift(next, -1, origin);
  const Node charge =
      graph.Dot(last, graph.Multiply(ToRows(penalties.terminal), last));
  return graph.Add(barrier, graph.Mul(graph.Input(kProbe, 0), charge));
}

// What a runaway's states are clipped to, so that they stay finite.
Bounds StateBounds(const Model& model) {
  const Vector origin = ToVector(model.Origin());
  const Vector distance =
      kAnalyse.farthest * model.linear.scale.head(model.states());
  return {ToRows(origin - distance), ToRows(origin + distance)};
}

std::vector<Row> DisturbanceRows(const Scenarios& scenarios, Index first,
                                 Index count) {
  std::vector<Row> rows(scenarios.disturbances[first].size());
  for (Index lane = 0; lane < count; ++lane) {
    const std::vector<double> values =
        ToRows(scenarios.disturbances[first + lane]);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].lane[lane] = values[i];
  }
  return rows;
}

Matrix TileMatrix(const Row* tile, Index episodes, Index rows) {
  Matrix matrix(episodes, rows);
  StoreTile(tile, 0, matrix);
  return matrix;
}

// One Block's product, as a step's graph has it.
struct WatchedProduct {
  Nodes operand, probes;
};

// Takes the gradient, the slopes by each product's rows over a stretch (rows x
// kStretch) and the operands (kStretch x columns), and adds their outer
// products.
Tape CompileAccumulation(const WatchedProduct& gains,
                         const WatchedProduct& update) {
  Graph graph;
  const auto width =
      static_cast<int>(gains.operand.size() + update.operand.size());
  Nodes sums;
  int bank = 2;
  int offset = 0;
  for (const WatchedProduct* block : {&gains, &update}) {
    const auto rows = static_cast<int>(block->probes.size());
    const auto columns = static_cast<int>(block->operand.size());
    const auto first = static_cast<int>(sums.size());
    sums.resize(first + rows * columns);
    for (int j = 0; j < columns; ++j) {
      Nodes seen;
      for (int t = 0; t < kStretch; ++t) {
        seen.push_back(graph.Input(1, t * width + offset + j));
      }
      const Nodes terms = graph.MultiplyByInput(bank, rows, seen);
      for (int k = 0; k < rows; ++k) {
        const int entry = first + k * columns + j;
        sums[entry] = graph.Add(graph.Input(0, entry), terms[k]);
      }
    }
    ++bank;
    offset += columns;
  }
  return Tape(graph, {sums});
}

}  // namespace

Scenarios Scenarios::Of(const Model& model, Index count, uint64_t seed,
                        double scale) {
  Matrix starts = model.SampleStates(count, DeriveSeed(seed, 0));
  const Index n = model.plant.n();
  starts.leftCols(n) += (scale - 1) * Errors(model.plant, starts.leftCols(n));
  starts.rightCols(starts.cols() - n) *= scale;
  return {std::move(starts), DeriveSeed(seed, 1), scale};
}

double Performance::MeanCost() const {
  return lost.all() ? INFINITY
                    : lost.select(0, costs).sum() /
                          static_cast<double>((!lost).count());
}

struct ModelSimulator::Tapes {
  Tape start, forward, backward, accumulate;
  Index memory, operands, entries;  // Of z, both products and both matrices.
};

ModelSimulator::ModelSimulator(const Model& model, int horizon,
                               Penalties penalties)
    : model_(&model), horizon_(horizon), penalties_(std::move(penalties)) {}

ModelSimulator::Tapes ModelSimulator::Compile(const Policy& policy,
                                              double noise_scale,
                                              const Request& request) const {
  const Description& plant = model_->plant;
  const int n = model_->states();
  const int m = policy.memory.size();
  std::array<WatchedProduct, std::size(kBlocks)> products;
  const auto multiply = [&](Graph& graph, Block block, const Nodes& operand) {
    const bool gains = block == Block::kGains;
    Nodes rows =
        gains && request.own_gains.size() > 0
            ? graph.MultiplyByInput(kGainsOrAdjoint, plant.p(), operand)
            : graph.Multiply(Entries(policy, block), operand);
    if (block == Block::kStart) return rows;
    const Nodes probes = Slice(graph.Inputs(kProbe, 1 + plant.p() + m),
                               gains ? 1 : 1 + plant.p(), std::ssize(rows));
    products[static_cast<int>(block)] = {operand, probes};
    return graph.AddScaled(rows, 1, probes);
  };
  const Controller controller =
      Controller::Create(plant, policy, multiply).value();
  Graph graph;
  const Nodes both = graph.Inputs(kState, n + m);
  const Nodes state = Slice(both, 0, n);
  const Nodes noise =
      graph.AddScaled(Nodes(plant.n(), graph.Constant(0)), noise_scale,
                      graph.Inputs(kNoise, plant.n()));
  const LoopStep step = Connect(graph, model_->AsSystem(), controller, state,
                                Slice(both, n, m), noise);
  const Bounds reach = StateBounds(*model_);
  const Nodes unclipped = Join(step.next, step.control.memory);
  Nodes next = unclipped;
  for (int i = 0; i < n; ++i)
    next[i] = graph.Clip(next[i], reach.min[i], reach.max[i]);
  const Node cost = model_->cost.Add(plant, state,
                                     model_->cost.quadratic.on_applied
                                         ? step.control.applied
                                         : step.control.requested,
                                     graph);
  const Node penalty = Penalty(*model_, penalties_, next, graph);
  Node farthest = graph.Input(kSumsOrNext, kExcursion);
  for (const Node excursion : Excursions(*model_, next, graph)) {
    farthest = graph.Apply(Op::kMax, farthest, excursion);
  }
  const Nodes sums =
      Join(graph.AddScaled(graph.Inputs(kSumsOrNext, 2), 1, {cost, penalty}),
           {farthest, cost});
  const auto& [gains, update, unused] = products;
  const Nodes operands = Join(gains.operand, update.operand);
  Tapes tapes{
      .start = Tape(graph, {controller.Start(graph, step.outputs)}),
      .forward = Tape(
          graph, {next, sums, request.want == kPaths ? operands : Nodes()}),
      .memory = m,
      .operands = std::ssize(operands),
      .entries = std::ssize(policy.gains) + std::ssize(policy.memory.update)};
  if (request.want != kGradients) return tapes;

  // The next state is known by now, so it needn't be worked out again.
  const Nodes reached = graph.Inputs(kSumsOrNext, n + m);
  const Node one = graph.Constant(1);
  Nodes adjoint = graph.AddScaled(
      graph.Inputs(kGainsOrAdjoint, n + m), 1,
      Pullback(graph, {Penalty(*model_, penalties_, reached, graph)}, {one},
               reached));
  for (int i = 0; i < n; ++i) {
    const Node room =
        graph.Mul(graph.Sub(reached[i], graph.Constant(reach.min[i])),
                  graph.Sub(graph.Constant(reach.max[i]), reached[i]));
    adjoint[i] = graph.Mul(adjoint[i], graph.Apply(Op::kSign, room));
  }
  const Nodes slopes =
      Pullback(graph, Join(unclipped, {cost}), Join(adjoint, {one}),
               Join(both, gains.probes, update.probes));
  tapes.backward = Tape(graph, {Slice(slopes, 0, n + m),
                                Slice(slopes, n + m, plant.p() + m), operands});
  tapes.accumulate = CompileAccumulation(gains, update);
  return tapes;
}

SimulatedTile ModelSimulator::RunTile(const Tapes& tapes,
                                      const Scenarios& scenarios,
                                      const Request& request,
                                      Index first) const {
  const Description& plant = model_->plant;
  const Index n = model_->states();
  const Index size = n + tapes.memory;
  const Index count = std::min<Index>(kLanes, scenarios.starts.rows() - first);
  std::vector<Row> disturbances;
  if (!scenarios.disturbances.empty()) {
    disturbances = DisturbanceRows(scenarios, first, count);
  }
  std::vector<const Row*> noise(horizon_);
  for (int t = 0; t < horizon_; ++t) {
    const Tiles& table = model_->noise;
    noise[t] =
        disturbances.empty()
            ? table.tile(static_cast<int>(DeriveSeed(scenarios.seed, first, t) %
                                          table.tile_count()))
            : &disturbances[t * Index{plant.n()}];
  }
  std::vector<Row> slopes(plant.p() + tapes.memory);
  std::vector<Row> probes(2 + slopes.size());
  std::ranges::fill(probes[0].lane, 1);
  const auto probe = [&](int t) { return &probes[t + 1 == horizon_ ? 0 : 1]; };
  std::vector<Row> own_gains(request.own_gains.cols());
  LoadTile(request.own_gains, first, own_gains.data());

  // Only the adjoint needs the states of all steps.
  const int kept = request.want == kGradients ? horizon_ + 1 : 2;
  std::vector<Row> states(kept * size);
  const auto state = [&](int t) { return states.data() + t % kept * size; };
  std::vector<Row> operands(kStretch * tapes.operands);
  std::vector<Row> sums(kSumCount);
  std::vector<Row> next_sums(kSumCount);
  SimulatedTile tile{.first = first};
  if (request.want == kPaths) {
    tile.step_costs.resize(count, 1 + (horizon_ - 1) / request.stride);
  }
  LoadTile(scenarios.starts, first, state(0));
  tapes.start.Run({state(0)}, {state(0) + n});
  for (int t = 0; t < horizon_; ++t) {
    tapes.forward.Run(
        {state(t), noise[t], probe(t), sums.data(), own_gains.data()},
        {state(t + 1), next_sums.data(), operands.data()});
    sums.swap(next_sums);
    if (request.want != kPaths || t % request.stride != 0) continue;
    tile.operands.push_back(TileMatrix(operands.data(), count, tapes.operands));
    tile.step_costs.col(t / request.stride) =
        TileMatrix(&sums[kLastCost], count, 1);
  }
  const Matrix totals = TileMatrix(sums.data(), count, kSumCount);
  const Matrix last =
      Deviations(TileMatrix(state(horizon_), count, n), model_->Origin()) *
      model_->linear.scale.head(n).cwiseInverse().asDiagonal();
  tile.costs = totals.col(kCost);
  tile.penalties = totals.col(kPenalty);
  tile.lost.resize(count);
  for (Index e = 0; e < count; ++e) {
    tile.lost[e] = totals(e, kExcursion) > 1 ||
                   RanAway(totals(e, kLastCost), model_->cost.usual) ||
                   !(last.row(e).cwiseAbs().sum() < kAnalyse.farthest / 2);
  }
  if (request.want != kGradients) return tile;

  sums.assign(tapes.entries, Row{});
  next_sums = sums;
  std::vector<Row> adjoint(size);
  std::vector<Row> earlier(size);
  std::vector<Row> stretch(kStretch * slopes.size());
  for (int t = horizon_ - 1; t >= 0; --t) {
    const int slot = t % kStretch;
    tapes.backward.Run(
        {state(t), noise[t], probe(t), state(t + 1), adjoint.data()},
        {earlier.data(), slopes.data(), &operands[slot * tapes.operands]});
    adjoint.swap(earlier);
    for (size_t k = 0; k < slopes.size(); ++k) {
      stretch[k * kStretch + slot] = slopes[k];
    }
    if (slot > 0) continue;
    tapes.accumulate.Run({sums.data(), operands.data(), stretch.data(),
                          stretch.data() + Index{plant.p()} * kStretch},
                         {next_sums.data()});
    sums.swap(next_sums);
  }
  tile.gradients = TileMatrix(sums.data(), count, tapes.entries);
  const Matrix seen =
      Beside(Errors(plant, scenarios.starts.block(first, 0, count, plant.n())),
             Matrix::Ones(count, 1));
  for (Index k = n; k < size; ++k) {
    const Vector slope = TileMatrix(&adjoint[k], count, 1);
    tile.gradients = Beside(tile.gradients, slope.asDiagonal() * seen);
  }
  return tile;
}

void ModelSimulator::Run(
    const Policy& policy, const Scenarios& scenarios, const Request& request,
    absl::FunctionRef<void(const SimulatedTile&)> visit) const {
  const Tapes tapes = Compile(policy, scenarios.noise_scale, request);
  ParallelFor(TileCount(static_cast<int>(scenarios.starts.rows())), [&](int i) {
    PollInterruption();
    const FlushDenormals flush;
    visit(RunTile(tapes, scenarios, request, Index{i} * kLanes));
  });
}

Performance ModelSimulator::Perform(const Policy& policy,
                                    const Scenarios& scenarios,
                                    const Matrix& own_gains) const {
  const Index count = scenarios.starts.rows();
  Performance found{Vector(count), Eigen::ArrayX<bool>(count)};
  Run(policy, scenarios, {.own_gains = own_gains},
      [&](const SimulatedTile& tile) {
        found.costs.segment(tile.first, tile.costs.size()) =
            tile.costs + tile.penalties;
        found.lost.segment(tile.first, tile.costs.size()) = tile.lost;
      });
  return found;
}

double ModelSimulator::Work(const Policy& policy) const {
  const Tapes tapes = Compile(policy, 1, {kGradients});
  return horizon_ *
         (static_cast<double>(tapes.forward.Work() + tapes.backward.Work()) +
          static_cast<double>(tapes.accumulate.Work()) / kStretch);
}

}  // namespace nlq
