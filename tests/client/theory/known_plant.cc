#include "tests/client/theory/known_plant.h"

#include <absl/strings/str_format.h>

#include "client/synthesise/riccati.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

std::string Yaml(const Matrix& m) {
  return absl::StrFormat("[[%.17g, %.17g], [%.17g, %.17g]]", m(0, 0), m(0, 1),
                         m(1, 0), m(1, 1));
}

}  // namespace

KnownPlant::KnownPlant(double nonlinearity)
    : a{{0.6, 0.5}, {-0.2, 0.7}},
      b{{0.8, 0.1}, {-0.3, 0.6}},
      c(nonlinearity * Matrix{{1, -0.5}, {0.3, 0.8}}),
      q{{0.8, 0.1}, {0.1, 0.6}},
      r{{0.7, -0.2}, {-0.2, 0.5}},
      plant_(MakePlant(absl::StrFormat(
          "{basis: [sin(2*x0), sin(2*x1)], initial_state: {box: 2}, "
          "horizon: %d, A: %s, B: %s, C: %s, Q: %s, R: %s}",
          kForever, Yaml(a), Yaml(b), Yaml(c), Yaml(q), Yaml(r)))) {}

Policy KnownPlant::PolicyOf(const Matrix& k) const {
  return {plant_->description().basis, ToRows(k)};
}

Matrix KnownPlant::KLin() const {
  const Matrix p = Must(SolveRiccati({a, b, q, r, Matrix::Zero(2, 2)})).value;
  return Solve(r + b.transpose() * p * b, b.transpose() * p * Beside(a, c));
}

Matrix KnownPlant::Starts(int count) const {
  std::vector<double> values(size_t{2} * count);
  FillUniform(7, values);
  return 2 * FromRows(values, a.cols());
}

Matrix KnownPlant::Psi(const Matrix& states) {
  return Beside(states, (2 * states).array().sin());
}

Experiment KnownPlant::Run(const Matrix& k, const Matrix& starts,
                           bool record) const {
  const Policy policy = PolicyOf(k);
  const std::vector<uint64_t> seeds(starts.rows());
  const std::vector<double> chosen = ToRows(starts);
  return {Must(plant_->Rollout({.start = {seeds, kForever, chosen},
                                .basis = policy.basis,
                                .gains = policy.gains,
                                .record = record},
                               NeverCancelled)),
          kForever};
}

Matrix KnownPlant::Trajectory(const Matrix& k, const Matrix& start) const {
  return Run(k, start, /*record=*/true).Outputs(0);
}

double KnownPlant::Cost(const Matrix& k, const Matrix& starts) const {
  return ToVector(Run(k, starts, /*record=*/false).episodes.costs).mean();
}

Matrix KnownPlant::Gradient(const Matrix& k, const Matrix& starts) const {
  constexpr double kStep = 1e-5;
  Matrix gradient(k.rows(), k.cols());
  for (Index i = 0; i < k.size(); ++i) {
    Matrix move = Matrix::Zero(k.rows(), k.cols());
    move(i) = kStep;
    gradient(i) = (Cost(k + move, starts) - Cost(k - move, starts)) / 2 / kStep;
  }
  return gradient;
}

}  // namespace nlq::testing
