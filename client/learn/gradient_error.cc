#include "client/learn/gradient_error.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/learn/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

Matrix UnitDirections(Index count, Index dimension, uint64_t seed) {
  return Normals(count, dimension, seed).rowwise().normalized();
}

// Halved for as long as the model says that it puts episodes at risk, as it may
// where actions saturate.
double ChooseRadius(const Landscape& landscape, const Vector& theta,
                    Index pairs, uint64_t seed) {
  constexpr Index kEpisodes = 256;
  constexpr int kMaxHalvings = 6;
  const Model& model = landscape.model();
  double radius = kLearn.radius;
  if (!model.NoiseIsNoObstacle()) {
    radius =
        kLearn.unpaired_radius / std::pow(static_cast<double>(pairs), 1.0 / 8);
  }
  const Matrix directions = UnitDirections(kEpisodes, theta.size(), seed);
  const Scenarios scenarios = landscape.Sample(kEpisodes);
  const auto costs = [&](double step) {
    Matrix gains(kEpisodes, landscape.anchor().gains.size());
    for (Index e = 0; e < kEpisodes; ++e) {
      gains.row(e) = ToVector(
          landscape.At(theta + step * directions.row(e).transpose()).gains);
    }
    return Vector(ModelSimulator(model, landscape.horizon())
                      .Perform(landscape.anchor(), scenarios, gains)
                      .costs /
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
  result.significant = spread > 0 && agreement > kLearn.significant * spread;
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
                                                   const KnownError& known,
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
  const Vector derivatives = ToVector(found.differences) / (2 * radius) -
                             directions * known.along_path.mean;
  error.along_path =
      MeanVector::Of(dimension * derivatives.asDiagonal() * directions);
  error.of_path = MeanVector::Of(found.whole.empty()
                                     ? directions
                                     : Matrix(found.path_errors.rowwise() -
                                              known.of_path.mean.transpose()));

  // A gradient g costs |g|^2 / 4. The mean error is no larger than a single
  // episode's, which a few pairs reveal in any number of dimensions, if with
  // room for their having been lucky.
  const auto count = static_cast<double>(derivatives.size());
  const double luck = count < 2
                          ? kLearn.luck_of_one_pair
                          : 1 + std::pow(2 * kLearn.significant / count, 2);
  const double single =
      count == 0 ? INFINITY
                 : luck * dimension * derivatives.squaredNorm() / count;
  const double hidden = error.along_path.noise *
                        (1 + kLearn.significant * std::sqrt(2 / dimension));
  error.resolution = std::min(single, hidden) / 4;
  return error;
}

}  // namespace nlq
