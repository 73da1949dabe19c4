#include "client/synthesise/stability.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/math/graph_values.h"
#include "client/synthesise/descend.h"
#include "common/features.h"

namespace nlq {
namespace {

// Hunting is watched for at most this many steps, and must cost less than this
// share of what an episode's steps do.
constexpr double kLongestWatch = 4000;
constexpr double kSmallHunt = 0.1;

constexpr double kHarsherStarts = 1.3;
constexpr double kHarsherNoise = 1.5;
constexpr double kHarshWork =
    1e9;                           // Operations, as ModelSimulator counts them.
constexpr double kLostCost = 100;  // Times the usual.
constexpr double kUrgency = 5;
constexpr std::array kBlends = {1.0, 0.7, 0.5, 0.3, 0.15};

// The spectral radius of the loop, about the point near the setpoint where it
// is at rest.
double LoopRadius(const Model& model, const Policy& policy) {
  const Description& plant = model.plant;
  const auto loop = [&](Graph& graph, const Nodes& x) {
    const Nodes psi =
        AddFeatures(plant, policy.basis, Slice(x, 0, plant.n()), graph).value();
    const Nodes u = graph.Shift(
        graph.Multiply(ToRows(-ToVector(policy.gains)), psi), 1, plant.trim);
    return model.AddStep(x, u, graph);
  };
  const Index n = model.StateCount();
  const RowFunction step(n, loop);
  const auto scale = model.tangent.scale.head(n).asDiagonal();
  const auto tangent = [&](const Vector& x) {
    return Matrix(scale.inverse() * Jacobian(loop, x) * scale);
  };
  // Newton's method, from just off the setpoint, where |x| has its kink.
  Vector x = 1e-6 * scale.diagonal();
  x.head(plant.n()) += ToVector(plant.setpoint);
  Matrix slopes = tangent(x);
  for (int i = 0; i < 5; ++i) {
    const Vector move =
        Solve(Matrix::Identity(n, n) - slopes,
              scale.inverse() * (step(x.transpose()).transpose() - x));
    const double size = move.lpNorm<Eigen::Infinity>();
    if (!(size > 1e-4 && size < 3)) break;
    x += scale * move;
    slopes = tangent(x);
  }
  return SpectralRadius(slopes);
}

}  // namespace

bool Settles(const Model& model, const Policy& policy,
             const Objective& objective, double decay) {
  const double radius = LoopRadius(model, policy);
  if (radius < 1) return radius < 1 - decay;
  // Long enough for a real instability to grow ten thousandfold.
  const int horizon = objective.horizon;
  const int watch =
      static_cast<int>(std::min(kLongestWatch, 9 / std::log(radius + 1e-9)));
  const Scenarios scenarios{model.starts.Sample(kLanes, objective.seed),
                            objective.seed};
  bool hunts = false;
  ModelSimulator(model, policy.basis, 2 * horizon + watch)
      .Run(ToVector(policy.gains).transpose(), scenarios,
           ModelSimulator::kPaths, [&](const SimulatedTile& tile) {
             const Vector early =
                 tile.step_costs.leftCols(horizon).rowwise().sum();
             const Vector late =
                 tile.step_costs.rightCols(horizon).rowwise().sum();
             hunts = late.sum() < kSmallHunt * early.sum();
           });
  return hunts;
}

Policy Fortify(const Model& model, const Policy& policy, const Policy& lqr,
               const Objective& objective, double budget) {
  const Landscape landscape(model, policy, objective);
  const auto count = static_cast<Index>(
      std::clamp(kHarshWork / landscape.simulator().Work(), 256.0, 4096.0));
  Model harsh = model;
  harsh.noise.process *= kHarsherNoise;
  const Scenarios usual = landscape.Sample(count);
  Scenarios harder = usual;
  harder.starts +=
      (kHarsherStarts - 1) * Deviations(usual.starts, model.plant.setpoint);
  const ModelSimulator harsh_simulator(harsh, policy.basis, objective.horizon);
  const double ceiling = kLostCost * landscape.unit();
  const auto lost = [&](const Matrix& gains) {
    const Vector costs = harsh_simulator.Costs(gains, harder);
    return static_cast<double>(count - (costs.array() < ceiling).count());
  };
  const Matrix own = ToVector(policy.gains).transpose();
  Policy best = policy;
  double fewest = lost(own);
  if (fewest == 0) return best;
  // Prices are taken on the episodes that the policy keeps. If it loses even
  // ordinary ones, safety is worth more.
  const Vector own_costs = landscape.simulator().Costs(own, usual);
  const auto kept = own_costs.array() < ceiling;
  const double allowed = (1 + (kept.all() ? 1 : kUrgency) * budget) *
                         kept.select(own_costs, 0).sum();
  std::vector<Policy> havens = {lqr};
  Objective wider = objective;
  wider.start_scale = kHarsherStarts;
  if (const Landscape rough(harsh, lqr, wider); rough.dimension() > 0) {
    const Vector zero = Vector::Zero(rough.dimension());
    havens.push_back(rough.At(
        Descend(rough, {.from = zero, .tilt = zero, .tolerance = 10 * budget})
            .theta));
  }
  for (const Policy& haven : havens) {
    const Matrix way = ToVector(haven.gains).transpose() - own;
    for (const double blend : kBlends) {
      const Matrix gains = own + blend * way;
      const Vector costs = landscape.simulator().Costs(gains, usual);
      if (!(kept.select(costs, 0).sum() <= allowed)) continue;
      if (const double losses = lost(gains); 2 * losses < fewest) {
        fewest = losses;
        best.gains = ToRows(gains);
      }
      break;
    }
  }
  return best;
}

}  // namespace nlq
