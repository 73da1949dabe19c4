#include "client/identify/model.h"

#include <algorithm>

#include "client/math/graph_values.h"

namespace nlq {
namespace {

constexpr double kLoneStartBlur = 0.01;  // Of each state's scale.

// An exit that lies beyond every state from which an episode went on marks an
// edge.
Bounds SafeRegion(const Description& plant, const Dataset& data) {
  Bounds safe = plant.state_limit;
  const Vector low = data.states.colwise().minCoeff();
  const Vector high = data.states.colwise().maxCoeff();
  const Vector least = ToVector(plant.state_limit.min);
  const Vector most = ToVector(plant.state_limit.max);
  for (Index e = 0; e < data.exits.rows(); ++e) {
    const Vector exit = data.exits.row(e);
    if ((exit.array() < least.array() || exit.array() > most.array()).any()) {
      continue;
    }
    const Vector beyond = (exit - high).cwiseMax(low - exit);
    if ((beyond.array() > 0).count() != 1) continue;
    Index i = 0;
    beyond.maxCoeff(&i);
    if (exit[i] > std::max(high[i], plant.setpoint[i])) {
      safe.max[i] = std::min(safe.max[i], exit[i]);
    } else if (exit[i] < std::min(low[i], plant.setpoint[i])) {
      safe.min[i] = std::max(safe.min[i], exit[i]);
    }
  }
  // Limits mostly come in pairs, so one is mirrored unless the data forbid it.
  for (Index i = 0; i < low.size(); ++i) {
    const double below = 2 * plant.setpoint[i] - safe.max[i];
    const double above = 2 * plant.setpoint[i] - safe.min[i];
    if (safe.max[i] < most[i] && below < low[i])
      safe.min[i] = std::max(safe.min[i], below);
    if (safe.min[i] > least[i] && above > high[i])
      safe.max[i] = std::min(safe.max[i], above);
  }
  return safe;
}

}  // namespace

Nodes Model::AddStep(const Nodes& state, const Nodes& applied,
                     Graph& graph) const {
  if (!lag.any()) return dynamics.Add(plant, Join(state, applied), graph);
  const Nodes u = graph.Shift(applied, -1, plant.trim);
  const Nodes behind =
      graph.AddScaled(Slice(state, plant.n(), plant.p()), -1, u);
  const Nodes effective = graph.AddScaled(applied, 1 - lag.direct, behind);
  return Join(
      dynamics.Add(plant, Join(Slice(state, 0, plant.n()), effective), graph),
      graph.AddScaled(u, lag.memory, behind));
}

absl::StatusOr<Model> BuildModel(const Description& plant,
                                 FittedDynamics dynamics, const Dataset& data,
                                 uint64_t seed) {
  NLQ_ASSIGN_OR_RETURN(const LinearFit linear, FitLinear(plant, {}, data));
  Model model{.plant = plant,
              .dynamics = std::move(dynamics),
              .lag = data.lag,
              .safe = SafeRegion(plant, data)};
  model.tangent = Tangent(plant, model.dynamics, linear);
  model.noise =
      FitNoise(data, Residuals(plant, model.dynamics, data), model.tangent.a);
  model.cost = FitCost(plant, data, linear.cost, model.noise.sensor, seed);
  model.tangent.cost = model.cost.quadratic;
  model.starts =
      InitialStates(data.starts, ToVector(plant.setpoint), model.noise.sensor);
  // Gains tuned to a single path could fail on any other, however close.
  if (data.starts.colwise().minCoeff() == data.starts.colwise().maxCoeff()) {
    model.starts.Blur(kLoneStartBlur * model.tangent.scale.head(plant.n()));
  }
  if (const auto solution = Regulate(model.tangent); solution.ok()) {
    model.regulator = *solution;
  }
  return model;
}

bool NeedsOffset(const Model& model) {
  const Description& plant = model.plant;
  const Index n = plant.n();
  const Vector rest = Above(ToVector(plant.setpoint), ToVector(plant.trim));
  const Vector next = RowFunction(rest.size(),
                                  [&](Graph& graph, const Nodes& z) {
                                    return model.dynamics.Add(plant, z, graph);
                                  })(rest.transpose())
                          .transpose();
  const Vector& scale = model.tangent.scale;
  const Vector doubt = model.noise.drift_doubt + 1e-5 * scale.head(n);
  if (((next - rest.head(n)).array().abs() > doubt.array()).any()) return true;
  const QuadraticCost& cost = model.cost.quadratic;
  return cost.exact &&
         cost.slope.cwiseAbs().dot(scale) >
             1e-3 * cost.weights.diagonal().dot(scale.cwiseAbs2());
}

}  // namespace nlq
