#include "client/analyse/uncertainty.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "common/lists.h"

namespace nlq {
namespace {

// What an episode, or the contrast of a pair, adds to the regression.
struct Cluster {
  Matrix regressors, errors;
  Matrix changes;  // In the outputs, of which the errors are a part.
};

// Contrasts are free of the noise, so where most rows have one, they decide the
// fit.
std::vector<Cluster> Clusters(const Model& model, const Dataset& data) {
  const Model::Explanation explained = model.Explain(data);
  const Index n = model.plant.n();
  Matrix rows = Beside(
      Beside(explained.states,
             Deviations(Applied(model.plant, data.actions), model.plant.trim)),
      Beside(explained.noise, Changes(data)));
  rows.leftCols(n) = Errors(model.plant, data.outputs);
  rows = rows.array().isFinite().select(rows, 0);
  const auto [used, pairs] = Arrange(data, kIdentify.fit_rows);
  const bool contrasts = 4 * pairs > std::ssize(used);
  std::vector<Cluster> clusters;
  std::vector<std::vector<int>> members(data.rows());
  for (Index k = 0; k < (contrasts ? pairs : std::ssize(used)); ++k) {
    const int row = used[k];
    members[std::max(0, row - data.times[row])].push_back(row);
    if (contrasts) rows.row(row) -= rows.row(used[pairs + k]);
  }
  for (const std::vector<int>& episode : members) {
    if (episode.empty()) continue;
    const Matrix own = Pick(rows, episode);
    clusters.push_back({own.leftCols(rows.cols() - 2 * n),
                        own.rightCols(2 * n).leftCols(n), own.rightCols(n)});
  }
  return clusters;
}

// For each output, the variance of a slope between episodes over that of the
// errors that are left. It is 0 unless an F test shows that the slopes differ.
Vector Variation(const std::vector<Cluster>& clusters) {
  const Index size = clusters[0].regressors.cols();
  Eigen::ArrayXd explained = Eigen::ArrayXd::Zero(clusters[0].errors.cols());
  Eigen::ArrayXd left = explained;
  Eigen::ArrayXd moves = explained;
  double fitted = 0;
  double spare = 0;
  double information = 0;
  for (const auto& [x, errors, changes] : clusters) {
    if (x.rows() < 2 * size) continue;
    const Matrix basis = x * InverseRoot(Gram(x), 1e-10);
    const Matrix fit = basis * Matrix(basis.transpose() * errors);
    explained += fit.colwise().squaredNorm().array();
    left += (errors - fit).colwise().squaredNorm().array();
    moves += changes.colwise().squaredNorm().array();
    fitted += static_cast<double>(basis.cols());
    spare += static_cast<double>(x.rows() - basis.cols());
    information += x.squaredNorm();
  }
  const Eigen::ArrayXd ratio =
      (explained / fitted / (left / spare + 1e-12 * explained));
  return (ratio > kAnalyse.varying_ratio &&
          explained > std::pow(kAnalyse.least_variation, 2) * moves)
      .select((ratio - 1) * fitted / information, 0);
}

// The posterior mean of an episode's slopes, a column for each output.
Matrix OwnSlopes(const Cluster& cluster, const Vector& variation) {
  const auto [sizes, directions] = SymmetricSpectrum(Gram(cluster.regressors));
  const Eigen::ArrayXXd weights =
      (sizes.cwiseMax(0) * variation.transpose()).array() + 1;
  const Matrix evidence = Matrix(cluster.regressors * directions).transpose() *
                          cluster.errors * variation.asDiagonal();
  return directions * Matrix(evidence.array() / weights);
}

}  // namespace

PlausiblePlants DrawPlants(const Model& model, const Dataset& data, int count,
                           uint64_t seed) {
  if (data.rows() == 0) return {};
  const LinearFit& fit = model.linear;
  const Index n = model.plant.n();
  std::vector<Cluster> clusters =
      Clusters(model, model.equations.hidden ? data.WithoutRunaways() : data);
  Matrix gram = Matrix::Zero(fit.scale.size(), fit.scale.size());
  Vector squares = Vector::Zero(n);
  for (const auto& [x, errors, changes] : clusters) {
    gram += Gram(x);
    squares += errors.colwise().squaredNorm();
  }
  const double signal =
      gram.diagonal().cwiseQuotient(fit.scale.cwiseAbs2()).sum();
  if (!(squares.cwiseQuotient(fit.scale.head(n).cwiseAbs2()).sum() >
        std::pow(kAnalyse.pole_rounding, 2) * signal)) {
    return {};
  }
  const Matrix whitener = InverseRoot(gram, 1e-8);
  Matrix common = Matrix::Zero(whitener.cols(), n);
  for (Cluster& cluster : clusters) {
    cluster.regressors *= whitener;
    common += cluster.regressors.transpose() * cluster.errors;
  }
  // The model was fitted in a better way, so it stays the centre.
  for (Cluster& cluster : clusters)
    cluster.errors -= cluster.regressors * common;
  const Vector variation = Variation(clusters);
  // Long episodes say most of their own plant.
  std::ranges::stable_sort(clusters, std::greater(), [](const Cluster& each) {
    return each.errors.rows();
  });
  const Index episodes = std::ranges::count_if(clusters, [&](const auto& each) {
    return each.errors.rows() >= 2 * whitener.cols();
  });

  Matrix scores(whitener.cols() * n, clusters.size());
  for (Index k = 0; k < scores.cols(); ++k) {
    scores.col(k) =
        Matrix(clusters[k].regressors.transpose() * clusters[k].errors)
            .reshaped();
  }
  const Matrix doubts = scores * Normals(scores.cols(), count, seed);
  PlausiblePlants found{.vary = variation.any()};
  for (Index k = 0; k < count; ++k) {
    const Matrix slopes =
        found.vary ? OwnSlopes(clusters[k % episodes], variation)
                   : Matrix(doubts.col(k).reshaped(whitener.cols(), n));
    const Matrix change = (whitener * slopes).transpose();
    StateSpace plant{fit.a, fit.b, Matrix::Identity(n, model.states()),
                     Matrix::Zero(n, fit.b.cols())};
    plant.a.topRows(n) += change.leftCols(model.states());
    plant.b.topRows(n) += change.rightCols(fit.b.cols());
    found.plants.push_back(std::move(plant));
  }
  return found;
}

}  // namespace nlq
