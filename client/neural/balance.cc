#include "client/neural/balance.h"

#include <cmath>

#include "client/synthesise/riccati.h"

namespace nlq {
namespace {

// A column for each direction in which the coordinates are free to move near
// `centre`: one for an angle, and none for an output that is nearly always
// constant. They are scaled to the data.
Matrix FreeDirections(const NeuralModel& model, const Matrix& deviations,
                      const Eigen::RowVectorXd& centre) {
  const Index plain = model.coordinates.plain_count();
  const Index angles = model.coordinates.angle_count();
  Matrix directions(centre.size(), 0);
  for (Index i = 0; i < plain + angles; ++i) {
    Vector direction = Vector::Unit(centre.size(), i);
    if (i >= plain) {
      direction[i] = -centre[i + angles];
      direction[i + angles] = centre[i];
    }
    const Vector along = deviations * direction;
    if (2 * (along.array() == along[0]).count() > along.size()) continue;
    directions = Beside(directions, direction / ColumnRms(along)[0]);
  }
  // Of outputs that repeat each other, only what they have in common is free.
  const Matrix spread =
      Gram(deviations * directions) / static_cast<double>(deviations.rows());
  const Spectrum spectrum = SymmetricSpectrum(spread);
  return directions *
         spectrum.vectors.rightCols((spectrum.values.array() > 1e-8).count());
}

// Low-gain design (Lin, 1999): an unstable plant is lost once its actions
// saturate, so their weight grows until the starts need only a small part of
// their range, or a gentler gain needs no less.
std::optional<Matrix> GentleGain(const Matrix& a, const Matrix& b,
                                 const Matrix& starts) {
  constexpr double kSmallPart = 0.2;
  constexpr double kLess = 0.97;
  // Any gentler, and the fit's errors outweigh the gain on slow modes.
  constexpr int kGentlest = 4;
  constexpr int kTransient = 50;
  const Index n = a.rows();
  const Index p = b.cols();
  std::optional<Matrix> gain;
  double peak = INFINITY;
  for (int power = 1; power <= kGentlest && peak > kSmallPart; ++power) {
    const absl::StatusOr<LqrSolution> lqr = SolveRiccati(
        {a, b, Matrix::Identity(n, n) / static_cast<double>(n),
         std::pow(4, power) * Matrix::Identity(p, p), Matrix::Zero(n, p)});
    if (!lqr.ok()) break;
    Matrix states = starts.transpose();
    double largest = 0;
    for (int t = 0; t < kTransient; ++t) {
      const Matrix actions = -lqr->gain * states;
      largest = std::max(largest, actions.cwiseAbs().maxCoeff());
      states = a * states + b * actions;
    }
    if (largest > kLess * peak) break;
    gain = lqr->gain;
    peak = largest;
  }
  return gain;
}

}  // namespace

std::optional<Network> Balance(const Description& plant, const Dataset& data,
                               const NeuralModel& model) {
  const Eigen::RowVectorXd centre = model.starts.colwise().mean();
  const Matrix deviations =
      model.coordinates.Of(data.outputs).rowwise() - centre;
  const Matrix directions = FreeDirections(model, deviations, centre);
  const Scaling range{(model.action_min + model.action_max) / 2,
                      (model.action_max - model.action_min) / 2};
  const Matrix x = deviations * directions;
  const Matrix u = (Applied(plant, data.actions).array().rowwise() -
                    range.centre.cast<double>())
                       .rowwise() *
                   range.Gain().cast<double>();
  const Matrix next = (model.visited.rowwise() - centre) * directions;
  const Index n = x.cols();
  const Index p = u.cols();
  if (n == 0) return std::nullopt;

  // A linear fit errs by about the square of the distance.
  const Eigen::ArrayXd distance =
      (x.rowwise().squaredNorm() + next.rowwise().squaredNorm()).array();
  const Vector weight = (distance + distance.mean() / 10).inverse();
  const Matrix fit =
      LeastSquares(
          weight.asDiagonal() * Beside(Beside(x, u), Matrix::Ones(x.rows(), 1)),
          weight.asDiagonal() * next)
          .transpose();
  const Matrix a = fit.leftCols(n);
  const Matrix b = fit.middleCols(n, p);
  const Matrix identity = Matrix::Identity(n + p, n + p);
  const std::optional<Matrix> gain =
      GentleGain(a, b, (model.starts.rowwise() - centre) * directions);
  if (!gain) return std::nullopt;

  // The point of rest nearest to the starts.
  const Vector rest = LeastSquares(
      Above(Beside(identity.topLeftCorner(n, n) - a, -b), 1e-2 * identity),
      Above(fit.rightCols(1), Vector::Zero(n + p)));
  Network policy =
      Network::Random({centre.cast<float>(), PerColumn::Ones(centre.size())},
                      {}, range, Activation::kTanh, /*seed=*/0);
  policy.LayerOf(policy.weights, 0) =
      Above(-directions * gain->transpose(),
            (rest.tail(p) + *gain * rest.head(n)).transpose())
          .cast<float>();
  return policy;
}

}  // namespace nlq
