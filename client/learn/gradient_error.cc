#include "client/learn/gradient_error.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/random.h"

namespace nlq {
namespace {

// A perturbed episode costs about r^2 more. That is far above float32 rounding,
// and where a seed doesn't replay it has noise to overcome too. It then shrinks
// as pairs are added, and the central difference's error with it.
constexpr double kRadius = 0.07;
constexpr double kUnpairedRadius = 0.36;
constexpr double kSignificant = 3.5;  // Standard errors.

Matrix UnitDirections(Index count, Index dimension, uint64_t seed) {
  Matrix directions(count, dimension);
  FillNormal(seed, {directions.data(), static_cast<size_t>(directions.size())});
  directions.rowwise().normalize();
  return directions;
}

// Halved for as long as the model says that it puts episodes at risk, as it may
// where actions saturate.
double ChooseRadius(const Landscape& landscape, const Vector& theta,
                    Index pairs, uint64_t seed) {
  constexpr Index kEpisodes = 256;
  constexpr int kMaxHalvings = 6;
  const Model& model = landscape.model();
  double radius = kRadius;
  if (!model.NoiseIsNoObstacle()) {
    radius = kUnpairedRadius / std::pow(static_cast<double>(pairs), 1.0 / 8);
  }
  const Matrix directions = UnitDirections(kEpisodes, theta.size(), seed);
  const Scenarios scenarios = landscape.Sample(kEpisodes);
  const auto costs = [&](double step) {
    Matrix gains = landscape.Gains(theta).replicate(kEpisodes, 1);
    for (Index e = 0; e < kEpisodes && step != 0; ++e) {
      gains.row(e) =
          landscape.Gains(theta + step * directions.row(e).transpose());
    }
    return Vector(landscape.simulator().Costs(gains, scenarios) /
                  landscape.unit());
  };
  const Vector plain = costs(0);
  for (int i = 0; i < kMaxHalvings; ++i, radius /= 2) {
    const Vector rise = (costs(radius) + costs(-radius)) / 2 - plain;
    const double harm = (plain.array() < 10).select(rise, 0).mean();
    if (harm < 10 * radius * radius) break;
  }
  return radius;
}

}  // namespace

MeanVector MeanVector::Of(const Matrix& samples) {
  const auto count = static_cast<double>(samples.rows());
  if (count < 2) {
    return {Vector::Zero(samples.cols()),
            std::numeric_limits<double>::infinity()};
  }
  MeanVector result{samples.colwise().mean()};
  const Vector sizes = samples.rowwise().squaredNorm();
  const double agreement =
      count * count * result.mean.squaredNorm() - sizes.sum();
  result.noise = result.mean.squaredNorm() - agreement / count / (count - 1);
  // The sum of the products of different samples, against its own spread if
  // their signs were random. No outlier can pass this test alone.
  const Matrix products = samples.rows() < samples.cols()
                              ? Gram(samples.transpose())
                              : Gram(samples);
  const double spread = std::sqrt(
      2 * std::max(0.0, products.squaredNorm() - sizes.squaredNorm()));
  result.significant = spread > 0 && agreement > kSignificant * spread;
  return result;
}

void Belief::Update(const MeanVector& surprise) {
  if (surprise.significant) {
    noise = std::max(noise, surprise.mean.squaredNorm() - surprise.noise);
  }
  if (noise == 0) return;
  const double weight = noise / (noise + surprise.noise);
  mean += weight * surprise.mean;
  noise *= 1 - weight;
}

absl::StatusOr<GradientError> MeasureGradientError(EpisodeRunner& runner,
                                                   const Landscape& landscape,
                                                   const Vector& theta,
                                                   const Tilt& known,
                                                   Index pairs, uint64_t seed) {
  const auto dimension = static_cast<double>(theta.size());
  Matrix directions = UnitDirections(pairs, theta.size(), DeriveSeed(seed, 0));
  const double radius =
      ChooseRadius(landscape, theta, pairs, DeriveSeed(seed, 2));
  GradientError error;
  NLQ_ASSIGN_OR_RETURN(
      error.discrepancy,
      MeasureDiscrepancy(runner, landscape,
                         (radius * directions).rowwise() + theta.transpose(),
                         (-radius * directions).rowwise() + theta.transpose(),
                         theta, DeriveSeed(seed, 1)));
  const Discrepancy& found = error.discrepancy;
  directions = Pick(directions, found.whole);
  const Vector slopes = ToVector(found.differences) / (2 * radius) -
                        directions * known.slope.mean;
  error.slope = MeanVector::Of(dimension * slopes.asDiagonal() * directions);
  error.path = MeanVector::Of(
      found.whole.empty()
          ? directions
          : Matrix(found.path_errors.rowwise() - known.path.mean.transpose()));

  // A gradient g costs |g|^2 / 4. The mean error is no larger than a single
  // episode's, which a few pairs reveal in any number of dimensions.
  const auto count = static_cast<double>(slopes.size());
  const double single =
      count < 2 ? error.slope.noise : dimension * slopes.squaredNorm() / count;
  const double hidden =
      error.slope.noise * (1 + kSignificant * std::sqrt(2 / dimension));
  error.resolution = std::min(single, hidden) / 4;
  error.pairs_for_unit_resolution = hidden / 4 * count;
  return error;
}

}  // namespace nlq
