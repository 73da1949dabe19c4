#include "client/identify/noise.h"

#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

constexpr Index kMaxRows = 50'000;
constexpr double kSignificant = 4;  // Standard errors.
// Shares of a state's spread from which its sensor's error is worth simulating,
// and from which it misleads a plain fit.
constexpr double kPerceptible = 1e-3;
constexpr double kBlurring = 0.02;

// Zeroes residuals too large to be noise, such as those of an angle that wraps.
Matrix Tame(Matrix residuals) {
  for (auto column : residuals.colwise()) {
    Vector sizes =
        column.array().isFinite().select(column.cwiseAbs(), INFINITY);
    const auto upper = sizes.begin() + sizes.size() * 9 / 10;
    std::nth_element(sizes.begin(), upper, sizes.end());
    column = (column.array().abs() < 6 * *upper).select(column, 0);
  }
  return residuals;
}

}  // namespace

Noise FitNoise(const Dataset& data, const Matrix& residuals, const Matrix& a) {
  const Index n = a.rows();
  const Arrangement arranged = Arrange(data, kMaxRows, /*first_time=*/1);
  const Matrix tamed = Tame(residuals);
  const Matrix now = Pick(tamed, arranged.rows);
  const Matrix before = Pick(tamed, arranged.rows, 1);
  const auto rows = static_cast<double>(std::max<Index>(1, now.rows()));
  const double independent = rows - static_cast<double>(arranged.pairs);
  const Matrix covariance = Gram(now) / rows;
  const Matrix lagged = now.transpose() * before / rows;  // -A V.
  const Vector size = covariance.diagonal().cwiseSqrt();
  const Vector inverse = (size.array() > 0).select(size.cwiseInverse(), 0);

  Noise noise{.sensor = Vector::Zero(n), .drift_doubt = Vector(n)};
  for (Index j = 0; j < n; ++j) {
    const Vector path = a.col(j).cwiseProduct(inverse);
    const Vector seen = lagged.col(j).cwiseProduct(inverse);
    const double variance = -path.dot(seen) / path.squaredNorm();
    // One outlier makes a large product, so the error is taken from the data.
    const Vector products =
        (now * path.cwiseProduct(inverse)).cwiseProduct(before.col(j));
    const double error =
        products.norm() / std::sqrt(rows * independent) / path.squaredNorm();
    const double spread =
        std::sqrt((data.states.col(j).array() - data.states.col(j).mean())
                      .square()
                      .mean());
    if (variance > kSignificant * error &&
        std::sqrt(variance) > kPerceptible * spread) {
      noise.sensor[j] = std::sqrt(std::min(variance, covariance(j, j)));
      noise.blurs = noise.blurs || noise.sensor[j] > kBlurring * spread;
    }
    // Residuals that persist are the model's own error, and don't average out.
    const double persistence = lagged(j, j) * inverse[j] * inverse[j];
    const double change = (data.next.col(j) - data.states.col(j)).norm() /
                          std::sqrt(static_cast<double>(data.rows()));
    noise.strong =
        noise.strong || (persistence < 0.3 && size[j] > kBlurring * change);
    noise.drift_doubt[j] =
        size[j] * (6 / std::sqrt(independent) + 2 * std::max(0.0, persistence));
  }
  const Matrix sensor = noise.sensor.cwiseAbs2().asDiagonal();
  Matrix process = covariance - sensor - a * sensor * a.transpose();
  for (Index j = 0; j < n; ++j) {
    // What is left of a noisy sensor's residual may be sampling error alone.
    const double error =
        noise.sensor[j] > 0 ? covariance(j, j) / std::sqrt(independent) : 0;
    const double rounding = 1e-14 * data.next.col(j).squaredNorm() /
                            static_cast<double>(data.rows());
    if (process(j, j) > kSignificant * error + rounding) continue;
    process.row(j).setZero();
    process.col(j).setZero();
  }
  noise.process = SquareRoot(process);
  return noise;
}

}  // namespace nlq
