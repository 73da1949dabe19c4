#include "client/learn/curvature.h"

#include <algorithm>
#include <cmath>

#include "client/math/matrix.h"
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

std::vector<double> WithRidge(Matrix matrix, double ridge) {
  for (double& entry : matrix.diagonal()) {
    entry = entry > 0 ? entry * (1 + ridge) : 1;
  }
  return ToRows(matrix);
}

double Unevenness(const std::vector<Matrix>& episodes, const Matrix& moments) {
  const Matrix whiten = InverseRoot(moments, 0);
  const auto count = static_cast<double>(episodes.size());
  const auto features = static_cast<double>(moments.rows());
  double seen = 0;
  for (const Matrix& psi : episodes) {
    // Both Gram matrices have the same norm, so the smaller serves.
    Matrix whitened = Product(psi, whiten);
    if (whitened.rows() < whitened.cols()) whitened.transposeInPlace();
    seen += Gram(whitened).squaredNorm() / features / count;
  }
  // Each episode is part of S, so it looks more usual than a new one will.
  return seen < count ? std::clamp(seen / (1 - seen / count), 1.0, features)
                      : features;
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
  std::vector<Matrix> of_episodes;  // psi, a step a row.
  for (int e = 0; e < episodes.episodes(); ++e) {
    // Where an episode went on its way to ending early says nothing of scale.
    const int steps = RanFullTime(episodes.endings[e]) ? episodes.steps[e] : 1;
    NLQ_ASSIGN_OR_RETURN(
        const std::vector<double> values,
        ReplayFeatures(
            plant, recording.policy,
            std::span(episodes.states)
                .subspan(e * (recording.horizon + size_t{1}) * n,
                         static_cast<size_t>(steps) * n),
            std::span(episodes.actions)
                .subspan(static_cast<size_t>(e) * recording.horizon * p,
                         static_cast<size_t>(steps) * p)));
    const View psi(values.data(), m, steps);
    if (!psi.allFinite()) continue;
    moments +=
        Gram(of_episodes.emplace_back(psi.transpose())) / episodes.episodes();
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
  // A few episodes of many features miss some directions by chance.
  const double ridge = std::clamp(
      4 * kRidge * std::pow(1.0 * m / episodes.episodes(), 2), kRidge, 1.0);
  Curvature curvature{.p = p,
                      .actions = WithRidge(Symmetric(actions), kRidge),
                      .features = WithRidge(moments, ridge)};
  curvature.unevenness = Unevenness(of_episodes, Symmetric(curvature.features));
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
