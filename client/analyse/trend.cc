#include "client/analyse/trend.h"

#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

constexpr int kSquarings = 40;
// A map fitted in more directions than the samples can pin down has modes that
// grow by chance. Those that really do are soon among the largest.
constexpr Index kSamplesEach = 10;
constexpr Index kFewDirections = 16;

// A row for each of the `count` directions of greatest variance.
Matrix WhitenLargest(const Matrix& moments, Index count) {
  const Spectrum spectrum = SymmetricSpectrum(moments);
  return spectrum.values.tail(count).cwiseSqrt().cwiseInverse().asDiagonal() *
         spectrum.vectors.rightCols(count).transpose();
}

// How many neighbouring pairs say no more than one does: 1 in white noise,
// and the whole lag in a slow or cycling loop.
double Overlap(const Matrix& residuals, Index lag) {
  double overlap = 1;
  for (Index shift = 1; shift < lag && shift < residuals.cols(); shift *= 2) {
    const Index count = residuals.cols() - shift;
    const double correlation = residuals.leftCols(count)
                                   .cwiseProduct(residuals.rightCols(count))
                                   .sum() /
                               residuals.squaredNorm();
    overlap += 2 * std::abs(correlation) * static_cast<double>(shift);
  }
  return std::min(overlap, static_cast<double>(lag));
}

// A high power of a map, which leaves only its slowest mode.
Matrix SlowestMode(Matrix power) {
  for (int i = 0; i < kSquarings; ++i) {
    power.normalize();
    power = Product(power, power);
  }
  return power;
}

}  // namespace

Trend::Trend(const std::vector<Matrix>& paths)
    : lag_(std::max<Index>(1, (paths[0].cols() - 1) / 4)),
      pairs_(paths[0].cols() - lag_) {
  Matrix before(paths[0].rows(), pairs_ * std::ssize(paths));
  Matrix after(before.rows(), before.cols());
  for (Index e = 0; e < std::ssize(paths); ++e) {
    before.middleCols(e * pairs_, pairs_) = paths[e].leftCols(pairs_);
    after.middleCols(e * pairs_, pairs_) = paths[e].rightCols(pairs_);
  }
  before.colwise() -= Vector(before.rowwise().mean());
  after.colwise() -= Vector(after.rowwise().mean());
  const auto samples = static_cast<double>(before.cols());
  const Matrix moments = Gram(before.transpose()) / samples;
  const Vector moves =
      (moments.diagonal().array() > kNegligible * kNegligible).cast<double>();
  if (moves.isZero()) return;
  whiten_ = InverseRoot(moves.asDiagonal() * moments * moves.asDiagonal(),
                        kNegligible * kNegligible / moments.maxCoeff())
                .transpose();
  if (const Index most = std::max(kFewDirections, before.cols() / kSamplesEach);
      whiten_.rows() > most) {
    whiten_ = WhitenLargest(moments, most);
  }
  colour_ = moments * whiten_.transpose();
  const Index kept = whiten_.rows();
  if (kept == 0) return;

  before = Product(whiten_, before);
  after = Product(whiten_, after);
  map_ = Product(after, before.transpose()) / samples;
  growth_ = SpectralRadius(map_);
  const Matrix slowest = SlowestMode(map_);
  const Matrix residuals = Product(slowest, after - Product(map_, before));
  const double unexplained =
      residuals.squaredNorm() / Product(slowest, before).squaredNorm();
  // The fit has used up some of the samples.
  const double spare = std::max(samples - static_cast<double>(kept + 1), 0.0);
  if (unexplained > 0) {
    margin_ = 2 * std::sqrt(unexplained * Overlap(residuals, lag_) / spare);
  }
}

Vector Trend::RestOf(const Matrix& path) const {
  Vector rest = path.rightCols(pairs_).rowwise().mean();
  if (map_.size() == 0) return rest;
  // Sums G + G^2 + ... of the latest move, doubling the terms each time.
  Vector remaining =
      map_ * (whiten_ * (rest - path.leftCols(pairs_).rowwise().mean()));
  Matrix power = map_;
  for (int i = 0; i < kSquarings && power.norm() > 1e-9; ++i) {
    remaining += power * remaining;
    power = Product(power, power);
  }
  return rest + colour_ * remaining;
}

}  // namespace nlq
