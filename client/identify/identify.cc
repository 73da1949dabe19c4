#include "client/identify/identify.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/identify/arx.h"
#include "client/identify/hidden_cost.h"
#include "client/identify/hidden_states.h"
#include "client/identify/known_rows.h"
#include "client/identify/observer.h"
#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"

namespace nlq {
namespace {

// An exit that lies beyond every output from which an episode went on marks an
// edge, which is taken to lie halfway between them.
Bounds SafeRegion(const Description& plant, const Dataset& data) {
  Bounds safe = plant.state_limit;
  const Vector low = data.outputs.colwise().minCoeff();
  const Vector high = data.outputs.colwise().maxCoeff();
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
    const double above = std::max(high[i], plant.setpoint[i]);
    const double below = std::min(low[i], plant.setpoint[i]);
    if (exit[i] > above) {
      safe.max[i] = std::min(safe.max[i], std::midpoint(exit[i], above));
    } else if (exit[i] < below) {
      safe.min[i] = std::max(safe.min[i], std::midpoint(exit[i], below));
    }
  }
  return safe;
}

// Each of `residuals` about equally often, and as often with the other sign.
Tiles NoiseTable(const Matrix& residuals, uint64_t seed) {
  const auto n = static_cast<int>(residuals.cols());
  const int half = kLanes * std::clamp((1 << 14) / n, 32, 512);
  const std::vector<int> order =
      LargestFirst(Uniforms(std::max<Index>(half, residuals.rows()), 1, seed));
  Tiles table(n, 2 * half);
  for (int e = 0; e < half; ++e) {
    for (int i = 0; i < n; ++i) {
      table.at(i, e) = residuals(order[e] % residuals.rows(), i);
      table.at(i, half + e) = -table.at(i, e);
    }
  }
  return table;
}

// Returns how large a steady push on each output could hide in the residuals.
Vector FitNoise(const Dataset& data, Matrix residuals, uint64_t seed,
                Model& model) {
  residuals = residuals.array().isFinite().select(residuals, 0);
  const auto [rows, pairs] = Arrange(data, kIdentify.fit_rows);
  const Matrix now = Pick(residuals, rows);
  const Matrix changes = Pick(Changes(data), rows);
  model.noise = NoiseTable(now, seed);
  model.noise_size = ColumnRms(now);
  // Residuals that persist are the model's own error, and don't average out.
  const Eigen::ArrayXd size = model.noise_size;
  const Eigen::ArrayXd persistence = Persistence(data, residuals, rows);
  model.noisy = (persistence < kIdentify.smooth &&
                 size > kIdentify.noticeable * ColumnRms(changes).array())
                    .any();
  const double misfit = Misfit(data, residuals);
  model.accurate = misfit <= kIdentify.noticeable;
  model.exact = misfit <= kIdentify.least_error && model.cost.quadratic.exact &&
                !model.equations.hidden;
  return size * (kIdentify.significant / std::sqrt(now.rows() - pairs) +
                 2 * persistence.max(0));
}

void FitInitialStates(const Dataset& data, const Matrix& states, Model& model) {
  const Description& plant = model.plant;
  const Vector setpoint = ToVector(plant.setpoint);
  const Vector scale = model.linear.scale.head(plant.n());
  model.drawn_starts = data.starts;
  model.initial_outputs = InitialStates(data.starts, setpoint);
  if (data.starts.colwise().minCoeff() == data.starts.colwise().maxCoeff()) {
    const Vector start = data.starts.row(0);
    model.at_rest = start == setpoint && !model.noisy && !model.needs_offset;
    model.initial_outputs = InitialStates::Gaussian(
        start, (model.at_rest ? 1 : kIdentify.lone_start) * scale);
  }
  if (!model.equations.hidden) return;
  // A disturbance may leave a plant at rest in any state that it has been in.
  std::vector<int> firsts = Range(model.at_rest ? data.rows() : 0);
  const std::vector<Dataset::Episode> episodes = data.Episodes();
  // Short episodes say little of where they began.
  const Index longest =
      std::ranges::max(episodes, {}, &Dataset::Episode::steps).steps;
  for (const auto [first, steps] : episodes) {
    if (steps >= std::min(longest, kIdentify.longest_past) / 2) {
      firsts.push_back(static_cast<int>(first));
    }
  }
  const Index count = std::ssize(firsts);
  const Matrix seen =
      Beside(Errors(plant, Pick(data.outputs, firsts)), Matrix::Ones(count, 1));
  const Matrix hidden =
      Pick(states.rightCols(states.cols() - plant.n()), firsts);
  const Matrix mean = LeastSquares(seen, hidden);
  model.observer.start = ToRows(mean.transpose());
  model.hidden_spread = SquareRoot(Gram(hidden - seen * mean) /
                                   std::max<Index>(1, count - seen.cols()));
}

// Sets A and B from the model's own equations.
void Linearise(Model& model) {
  LinearFit& fit = model.linear;
  const Index n = fit.b.rows();
  const Index p = fit.b.cols();
  const System system = model.AsSystem();
  const auto step = [&](Graph& graph, const Nodes& z) {
    return system.next(graph, Slice(z, 0, n),
                       Nodes(model.plant.n(), graph.Constant(0)),
                       Slice(z, n, p));
  };
  Vector rest = ToVector(Join(model.Origin(), model.plant.trim));
  Index dynamic = n;  // The states before any actuator's.
  if (const std::optional<Predictor>& predictor = model.equations.hidden) {
    // Backlash is taken up, as it is while the drive moves.
    const Actuator& actuator = predictor->actuator;
    dynamic = model.plant.n() + predictor->order();
    for (Index k = 0; k < std::ssize(actuator.drives); ++k) {
      rest[actuator.delay > 0 ? dynamic + (actuator.delay - 1) * p + k
                              : n + k] +=
          (1 + kIdentify.least_error) * actuator.drives[k].backlash;
    }
  }
  // In a dead zone the tangent says that actions do nothing, and those at
  // actions of the usual size serve.
  const Vector push = Above(Vector::Zero(n), fit.scale.tail(p));
  const Matrix engaged =
      (Jacobian(step, rest + push) + Jacobian(step, rest - push)) / 2;
  const auto effect = [&](const Matrix& slopes) {
    return (fit.scale.head(dynamic).cwiseInverse().asDiagonal() *
            slopes.topRightCorner(dynamic, p) * fit.scale.tail(p).asDiagonal())
        .norm();
  };
  Matrix slopes = Jacobian(step, rest);
  if (effect(slopes) < effect(engaged) / 4) slopes = engaged;
  // A root has no slope at 0.
  if (!slopes.allFinite())
    slopes = Jacobian(step, rest + kIdentify.lone_start * fit.scale);
  fit.a = slopes.leftCols(n);
  fit.b = slopes.rightCols(p);
  fit.cost = model.cost.quadratic;
}

// Whether the setpoint is not at rest under the trim, or not where the cost is
// least.
bool NeedsOffset(const Model& model, const Vector& drift_doubt) {
  const Description& plant = model.plant;
  const Vector& scale = model.linear.scale;
  const QuadraticCost& cost = model.cost.quadratic;
  if (cost.exact && cost.slope.cwiseAbs().dot(scale) >
                        1e-3 * cost.weights.diagonal().dot(scale.cwiseAbs2())) {
    return true;
  }
  if (model.equations.hidden) {
    return std::ranges::contains(model.terms(), Term());
  }
  const Matrix rest = ToVector(plant.setpoint).transpose();
  const Vector drift = Residuals(plant, model.equations.measured,
                                 {rest, ToVector(plant.trim).transpose(), rest})
                           .transpose();
  return (drift.array().abs() >
          (drift_doubt + 1e-5 * scale.head(plant.n())).array())
      .any();
}

}  // namespace

Equations Identify(const Description& plant, std::span<const std::string> basis,
                   const Dataset& data,
                   const std::optional<Equations>& previous, uint64_t seed) {
  Equations found = previous.value_or(Equations());
  // With so many rows, a finding of hidden states stands.
  if (!found.hidden || data.rows() < kIdentify.search_rows) {
    const auto hides_states = [&](const std::optional<FittedDynamics>& from) {
      found.measured = FitDynamics(plant, basis, data, from, seed);
      return plant.n() + plant.p() <=
                 kIdentify.most_signals_with_hidden_states &&
             (PastMatters(plant, found.measured, data) ||
              MovesCost(plant, PricedRows(data)));
    };
    // A plain fit's errors may only be nonlinear terms that it lacks.
    if (!previous && !hides_states(std::nullopt)) return {found.measured};
    // Rows from --data come all at once, with no earlier rounds to find terms.
    for (int left = data.costs.hasNaN() && !previous ? 4 : 1; left > 0;
         --left) {
      const Terms before = found.measured.change.picked;
      if (!hides_states(found.measured)) return {found.measured};
      if (found.measured.change.picked == before) break;
    }
  }
  found.hidden =
      FitHiddenStates(plant, basis, data.WithoutRunaways(), found.hidden, seed);
  return found;
}

void AttachObserver(Model& model, Index states) {
  const Predictor& predictor = model.equations.hidden.value();
  const Index n = model.plant.n();
  model.observer = ObserverOf(model.plant, predictor);
  model.observer.start.resize((states - n) * (n + 1));
  model.readout =
      Beside(predictor.c, Matrix::Zero(n, states - n - predictor.order()));
}

absl::StatusOr<Model> BuildModel(
    const Description& plant, Equations equations, const Dataset& all,
    uint64_t seed, const std::optional<QuadraticCost>& exact_cost) {
  // A nearly linear model would be all bent to fit episodes that went far out.
  const Dataset data =
      equations.hidden ? PricedRows(all).WithoutRunaways() : all;
  Model model{.plant = plant,
              .equations = std::move(equations),
              .safe = SafeRegion(plant, all),
              .rows = data.rows()};
  NLQ_ASSIGN_OR_RETURN(
      model.linear,
      FitLinear(plant, {}, data, /*sceptical=*/false, exact_cost));
  Model::Explanation explained = model.Explain(data);
  const Index n = plant.n();
  model.output_weights = model.linear.cost.weights.topLeftCorner(n, n);
  if (std::optional<Predictor>& predictor = model.equations.hidden) {
    model.cost = FitHiddenCost(
        plant, data, explained.states.middleCols(n, predictor->order()),
        *predictor);
    explained = model.Explain(data);
    const Index states = explained.states.cols();
    model.driven = Driven(plant, predictor->actuator.Effective(plant, data));
    AttachObserver(model, states);
    Vector& scale = model.linear.scale;
    scale = Above(
        Above(scale.head(n), ColumnRms(explained.states.rightCols(states - n))),
        scale.tail(plant.p()));
    scale = (scale.array() > 0).select(scale, 1);
    model.linear.a.resize(states, states);
    model.linear.b.resize(states, plant.p());
  } else {
    model.cost = FitCost(plant, PricedRows(data), model.linear.cost, seed);
  }
  Linearise(model);
  model.needs_offset =
      NeedsOffset(model, FitNoise(data, explained.noise, seed, model));
  FitInitialStates(data, explained.states, model);
  return model;
}

}  // namespace nlq
