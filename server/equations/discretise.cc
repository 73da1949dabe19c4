#include "server/equations/discretise.h"

#include <Eigen/Core>
#include <map>
#include <unsupported/Eigen/MatrixFunctions>

namespace nlq {

std::vector<double> Discretise(const std::vector<double>& a_and_b, int n,
                               const std::vector<ActuatorLimits>& actuators,
                               double dt) {
  using Rows =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Index p = std::ssize(actuators);
  Eigen::MatrixXd rates = Eigen::MatrixXd::Zero(n + p, n + p);
  rates.topRows(n) = Eigen::Map<const Rows>(a_and_b.data(), n, n + p);
  // A large B would have the exponential square more often than A needs, and
  // lose digits.
  Eigen::VectorXd sizes(p);
  for (Eigen::Index i = 0; i < p; ++i) {
    sizes[i] = std::max(1.0, dt * rates.col(n + i).lpNorm<1>());
    rates.col(n + i) /= sizes[i];
  }
  // exp([A B; 0 0] t) = [Phi(t) Gamma(t); 0 I], by the share of dt that t is.
  std::map<double, Eigen::MatrixXd> flows;
  const auto flow = [&](double share) -> const Eigen::MatrixXd& {
    const auto [entry, is_new] = flows.try_emplace(share);
    if (is_new) entry->second = Eigen::MatrixXd(share * dt * rates).exp();
    return entry->second;
  };
  const Eigen::Index columns =
      n + (Stretches(actuators).size() > 1 ? 2 : 1) * p;
  std::vector<double> result(n * columns);
  Eigen::Map<Rows> step(result.data(), n, columns);
  step.leftCols(n + p) = flow(1).topRows(n);
  for (Eigen::Index i = 0; i < p; ++i) {
    step.col(n + i) *= sizes[i];
    if (actuators[i].part_delay == 0) continue;
    step.col(n + p + i) =
        sizes[i] * flow(1 - actuators[i].part_delay).col(n + i).head(n);
    step.col(n + i) -= step.col(n + p + i);
  }
  return result;
}

}  // namespace nlq
