#include "client/learn/curvature.h"

#include <algorithm>
#include <cmath>

#include "client/fit/matrix.h"
#include "common/features.h"

namespace nlq {
namespace {

using View = Eigen::Map<const Matrix>;

// Added to the diagonals in proportion, so that redundant features and twin
// actions leave no direction free of cost.
constexpr double kRidge = 1e-3;

View Symmetric(const std::vector<double>& entries) {
  const auto size = std::lround(std::sqrt(entries.size()));
  return {entries.data(), size, size};
}

std::vector<double> WithRidge(Matrix matrix) {
  for (double& entry : matrix.diagonal()) {
    entry = entry > 0 ? entry * (1 + kRidge) : 1;
  }
  return ToRows(matrix);
}

}  // namespace

absl::StatusOr<Curvature> Curvature::Measure(const Description& plant,
                                             const Recording& recording,
                                             std::vector<double> actions,
                                             double cost_scale) {
  const RolloutResult& episodes = recording.episodes;
  const int n = plant.n();
  const int p = plant.p();
  const int m = n + static_cast<int>(recording.policy.basis.size());
  Matrix moments = Matrix::Zero(m, m);
  std::vector<Matrix> of_episodes;
  for (int e = 0; e < episodes.episodes(); ++e) {
    // Where an episode went on its way to ending early says nothing of scale.
    const int steps = RanFullTime(episodes.endings[e]) ? episodes.steps[e] : 1;
    NLQ_ASSIGN_OR_RETURN(
        const std::vector<double> values,
        EvaluateFeatures(plant, recording.policy.basis,
                         std::span(episodes.states)
                             .subspan(e * (recording.horizon + size_t{1}) * n,
                                      static_cast<size_t>(steps) * n)));
    const View psi(values.data(), m, steps);
    if (!psi.allFinite()) continue;
    moments +=
        of_episodes.emplace_back(Gram(psi.transpose())) / episodes.episodes();
  }
  if (actions.empty()) {
    const View gains(recording.policy.gains.data(), m, p);
    Matrix guess = Matrix::Zero(p, p);
    for (int i = 0; i < p; ++i) {
      const double effort = gains.col(i).dot(moments * gains.col(i));
      const double range =
          plant.action_limit.max[i] - plant.action_limit.min[i];
      guess(i, i) = cost_scale / (effort > 0 ? effort : range * range);
    }
    actions = ToRows(guess);
  }
  Curvature curvature{.p = p,
                      .actions = WithRidge(Symmetric(actions)),
                      .features = WithRidge(moments)};
  const Matrix whiten = InverseRoot(Symmetric(curvature.features), 0);
  double squares = 0;
  for (const Matrix& own : of_episodes) {
    const Matrix half = own * whiten;
    squares += (whiten.transpose() * half).squaredNorm();
  }
  curvature.unevenness = std::max(1.0, squares / m / episodes.episodes());
  return curvature;
}

double Curvature::CostOf(std::span<const double> move) const {
  const View transposed(move.data(), std::ssize(move) / p, p);
  const Matrix weighted = Symmetric(features) * transposed;
  return weighted.cwiseProduct(transposed * Symmetric(actions)).sum();
}

double Curvature::Mean() const {
  return Symmetric(actions).diagonal().mean() *
         Symmetric(features).diagonal().mean();
}

double Curvature::Largest() const {
  const auto bound = [](const View& matrix) {
    return std::min(matrix.norm(),
                    matrix.cwiseAbs().colwise().sum().maxCoeff());
  };
  return bound(Symmetric(actions)) * bound(Symmetric(features));
}

double Curvature::Spread() const {
  const auto spread = [](const View& matrix) {
    return matrix.diagonal().maxCoeff() / matrix.diagonal().minCoeff();
  };
  return spread(Symmetric(actions)) * spread(Symmetric(features));
}

Coordinates Curvature::Whitening() const {
  return {.left = ToRows(InverseRoot(Symmetric(actions), 0)),
          .right = ToRows(InverseRoot(Symmetric(features), 0).transpose())};
}

}  // namespace nlq
