#include "client/explore/takeover.h"

#include <algorithm>

#include "client/explore/thresholds.h"
#include "client/neural/coordinates.h"
#include "client/neural/endings.h"

namespace nlq {
namespace {

// For each row of `outputs` and each angle, the cosine of its distance from the
// setpoint.
Eigen::ArrayXXd Alignment(const Description& plant,
                          const Coordinates& coordinates,
                          const Matrix& outputs) {
  const Index angles = coordinates.angle_count();
  const Eigen::ArrayXXd products =
      coordinates.Of(outputs).rightCols(2 * angles).array().rowwise() *
      coordinates.Of(ToVector(plant.setpoint).transpose())
          .row(0)
          .tail(2 * angles)
          .array();
  return products.leftCols(angles) + products.rightCols(angles);
}

// Whether a quadratic explains the cost, curves down along some output by much
// of what the cost varies, and can't do without that output. A fit to a few
// episodes gives an output that hardly moves in them any curvature at all.
bool IsOnRidge(const Description& plant, const Probe& probe) {
  const Dataset& data = probe.data;
  const QuadraticCost& cost = probe.fit.cost;
  const double limit = kExplore.unexplained * Scaling::Of(data.costs).size[0];
  if (!(cost.residual < limit)) return false;
  const PerColumn sizes = Scaling::Of(data.outputs).size;
  const Matrix signals = Beside(
      Errors(plant, data.outputs),
      Deviations(cost.on_applied ? Applied(plant, data.actions) : data.actions,
                 plant.trim));
  return std::ranges::any_of(Range(plant.n()), [&](int i) {
    if (!(cost.weights(i, i) * sizes[i] * sizes[i] < -limit)) return false;
    Matrix others = signals;
    others.col(i).setZero();
    return cost.exact || FitQuadraticCost(others, data.costs).residual > limit;
  });
}

}  // namespace

bool HasActionLimits(const Description& plant) {
  return (ToVector(plant.action_limit.max) - ToVector(plant.action_limit.min))
      .allFinite();
}

bool MayExplore(const LearnOptions& options, const Description& plant) {
  const bool basis_is_starts =
      options.start && options.basis == OutputTerms(plant, *options.start);
  return plant.replayable && HasActionLimits(plant) && !options.pid_loops &&
         options.memory.value_or(0) == 0 && !RequiresMargins(options) &&
         (options.auto_basis || basis_is_starts ||
          options.basis.value_or(plant.basis).empty());
}

bool ChargesActionsAlone(const Description& plant, const Probe& probe) {
  const Dataset& data = probe.data;
  // The cheapest way to stabilise a linear plant is still a regulator's job.
  return data.UsualCost() > 0 && Errors(plant, data.starts).any() &&
         !(probe.fit.exact && SpectralRadius(probe.fit.a) > 1.001) &&
         CostIgnoresOutputs(Applied(plant, data.actions), data.costs);
}

std::optional<std::string> LacksSetpoint(const Description& plant,
                                         const Probe& probe) {
  const Dataset& data = probe.data;
  const QuadraticCost& cost = probe.fit.cost;
  if (data.UsualCost() == 0) return "every step near the start costs the same";
  if (ChargesActionsAlone(plant, probe))
    return "near the start, the cost depends on the actions alone";
  const Coordinates coordinates = Coordinates::Find(plant, data);
  const Matrix setpoint = ToVector(plant.setpoint).transpose();
  if (((Alignment(plant, coordinates, setpoint) - 1).abs() > 0.1).any())
    return "two outputs are a cosine and a sine, and can't both be at their "
           "setpoints";
  if (IsOnRidge(plant, probe))
    return "the cost is at its highest near the start";
  const bool is_bowl =
      cost.exact && cost.weights.diagonal().head(plant.n()).maxCoeff() >
                        cost.residual / probe.fit.scale.squaredNorm();
  if (data.costs.minCoeff() < 0 && !is_bowl)
    return "the plant gives rewards, which are no quadratic around a setpoint";
  return std::nullopt;
}

std::optional<std::string> NeedsSwingUp(const Description& plant,
                                        const Dataset& data) {
  const Coordinates coordinates = Coordinates::Find(plant, data);
  const auto share_far = [&](const Matrix& outputs) -> Eigen::ArrayXd {
    return (Alignment(plant, coordinates, outputs) < 0)
        .cast<double>()
        .colwise()
        .mean();
  };
  const Eigen::ArrayXd shares =
      share_far(data.starts)
          .min(share_far(data.next.bottomRows(data.rows() / 3)));
  for (Index k = 0; k < shares.size(); ++k) {
    if (shares[k] > kExplore.far_share) {
      return plant.states[coordinates.angles[k].first] +
             " starts far from its setpoint, and a regulator left it there";
    }
  }
  return std::nullopt;
}

}  // namespace nlq
