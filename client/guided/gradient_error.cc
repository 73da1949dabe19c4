#include "client/guided/gradient_error.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/random.h"

namespace nlq {
namespace {

// A perturbed episode costs about r^2 more. That is far above float32 rounding,
// and where a seed doesn't replay it has noise to overcome too.
constexpr double kRadius = 0.07;
constexpr double kUnpairedRadius = 0.25;
constexpr double kSignificant = 3.5;  // Standard errors.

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
  const double radius =
      runner.description().replayable ? kRadius : kUnpairedRadius;
  const auto dimension = static_cast<double>(theta.size());
  Matrix directions(pairs, theta.size());
  FillNormal(DeriveSeed(seed, 0),
             {directions.data(), static_cast<size_t>(directions.size())});
  directions.rowwise().normalize();
  GradientError error;
  NLQ_ASSIGN_OR_RETURN(
      error.discrepancy,
      MeasureDiscrepancy(runner, landscape,
                         (radius * directions).rowwise() + theta.transpose(),
                         (-radius * directions).rowwise() + theta.transpose(),
                         theta, DeriveSeed(seed, 1)));
  const Discrepancy& found = error.discrepancy;
  directions = Pick(directions, found.whole);
  const Vector slopes =
      ToVector(found.differences) / (2 * radius) - directions * known.slope.mean;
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
