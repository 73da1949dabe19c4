#include "client/analyse/final_error.h"

#include <algorithm>

#include "client/analyse/structure.h"
#include "client/analyse/thresholds.h"
#include "client/math/statistics.h"

namespace nlq {

Matrix ErrorMap(const Model& model) {
  const Index n = model.plant.n();
  const Vector scale = model.linear.scale.head(n);
  const Matrix& weights = model.output_weights;
  const Vector shares = weights.diagonal().cwiseProduct(scale.cwiseAbs2());
  const Vector reach = Reach(model);
  std::vector<int> controlled;
  std::vector<int> given;
  Matrix map = Matrix::Zero(n, n);
  for (int i = 0; i < n; ++i) {
    // An exact weight can be trusted however small it is.
    const double least =
        kAnalyse.seen_share * (model.cost.quadratic.exact ? 1e-5 : 1);
    if (!(shares[i] > least * shares.cwiseAbs().sum())) continue;
    (reach[i] > 0 ? controlled : given).push_back(i);
    map(i, i) = 1;
  }
  if (controlled.empty() || given.empty()) return map;
  const Matrix root = InverseRoot(weights(controlled, controlled), 1e-9);
  const Matrix coupling = root.transpose() * weights(controlled, given);
  map(controlled, given) = root * coupling;
  for (Index k = 0; k < coupling.cols(); ++k) {
    const int j = given[k];
    if (coupling.col(k).squaredNorm() > weights(j, j) / 2) map(j, j) = 0;
  }
  return map;
}

std::vector<FinalError> MeasureFinalErrors(const Description& plant,
                                           const Model* model,
                                           const Matrix& first,
                                           const Matrix& last) {
  const Matrix map = model != nullptr ? ErrorMap(*model)
                                      : Matrix::Identity(plant.n(), plant.n());
  const Matrix before = Errors(plant, first) * map.transpose();
  const Matrix after = Errors(plant, last) * map.transpose();
  std::vector<FinalError> errors;
  for (int i = 0; i < plant.n() && last.rows() > 0; ++i) {
    if (map(i, i) == 0) continue;
    const auto from = before.col(i);
    const auto to = after.col(i);
    const double typical = Median(ToRows(to.cwiseAbs()));
    const double at_first = Median(ToRows(from.cwiseAbs()));
    // Noise keeps an output off too, but not where it began.
    const bool not_by_noise =
        (model != nullptr && !model->noisy) ||
        from.dot(to) > kAnalyse.left_alone * from.norm() * to.norm();
    errors.push_back({i, typical, to.cwiseAbs().maxCoeff(),
                      last.rows() >= 8 && at_first > 0 &&
                          typical > at_first / 2 && not_by_noise});
  }
  return errors;
}

}  // namespace nlq
