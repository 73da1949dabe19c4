#include "client/identify/initial_states.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "client/identify/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

// Kolmogorov's statistic is about half as large as a normal one that is as
// rare.
constexpr double kMaxDistance = kIdentify.significant / 2;
// A log likelihood ratio with which one state overrules the rest on its shape.
constexpr double kDecisive = 5;

struct Shape {
  double centre, size, log_likelihood;
};

Shape FitUniform(const Vector& x, double setpoint) {
  const auto count = static_cast<double>(x.size());
  const double own = (x.maxCoeff() - x.minCoeff()) / 2;
  const double centred = (x.array() - setpoint).abs().maxCoeff();
  if (count * std::log(centred / own) < 8) {
    return {setpoint, centred * (count + 1) / count,
            -count * std::log(2 * centred)};
  }
  return {x.minCoeff() + own, own * (count + 1) / std::max(1.0, count - 1),
          -count * std::log(2 * own)};
}

Shape FitGaussian(const Vector& x, double setpoint) {
  const auto count = static_cast<double>(x.size());
  const auto spread = [&](double centre) {
    return std::sqrt((x.array() - centre).square().mean());
  };
  const bool centred =
      std::abs(x.mean() - setpoint) * std::sqrt(count) < 3.5 * spread(x.mean());
  const double centre = centred ? setpoint : x.mean();
  const double size = spread(centre);
  return {centre, size,
          -count * (std::log(size * std::sqrt(2 * std::numbers::pi)) + 0.5)};
}

// Whether standardised draws look uniform on (-1, 1), or standard normal.
bool Follows(Vector z, bool uniform) {
  std::sort(z.begin(), z.end());
  const auto count = static_cast<double>(z.size());
  double distance = 0;
  for (Index i = 0; i < z.size(); ++i) {
    const double share =
        uniform ? (z[i] + 1) / 2 : std::erfc(-z[i] / std::numbers::sqrt2) / 2;
    distance = std::max(
        distance, std::abs(share - (static_cast<double>(i) + 0.5) / count));
  }
  return distance * std::sqrt(count) < kMaxDistance;
}

bool Uncorrelated(Matrix columns) {
  columns.rowwise() -= columns.colwise().mean().eval();
  for (auto column : columns.colwise()) column.normalize();
  Matrix correlation = Gram(columns);
  correlation.diagonal().setZero();
  return correlation.cwiseAbs().maxCoeff() * std::sqrt(columns.rows()) <
         kIdentify.significant;
}

// Halton's sequence covers a box more evenly than random points do.
constexpr std::array kPrimes = {2, 3, 5, 7, 11, 13};

double RadicalInverse(Index index, int base) {
  double value = 0;
  for (double digit = 1.0 / base; index > 0; index /= base, digit /= base) {
    value += digit * static_cast<double>(index % base);
  }
  return value;
}

}  // namespace

InitialStates::InitialStates(Matrix draws, const Vector& setpoint)
    : centre_(setpoint) {
  const Matrix offsets = draws.rowwise() - setpoint.transpose();
  const Vector radii = offsets.rowwise().norm();
  const auto count = static_cast<double>(draws.rows());
  const Vector shares = ColumnRms(offsets).cwiseAbs2() *
                        static_cast<double>(draws.cols()) /
                        radii.cwiseAbs2().mean();
  if (radii.minCoeff() > (1 - 1e-5) * radii.maxCoeff() &&
      Uncorrelated(offsets) &&
      offsets.colwise().mean().norm() * std::sqrt(count) < 2.5 * radii[0] &&
      (shares.array() - 1).abs().maxCoeff() * std::sqrt(count / 2) <
          kIdentify.significant) {
    radius_ = radii.mean();
  } else if (!FitMarginals(draws, setpoint)) {
    draws_ = std::move(draws);
  }
}

bool InitialStates::FitMarginals(const Matrix& draws, const Vector& setpoint) {
  const Index n = draws.cols();
  std::vector<std::array<Shape, 2>> shapes(n);
  Vector lead = Vector::Zero(n);  // Of the uniform shape over the Gaussian.
  for (Index i = 0; i < n; ++i) {
    shapes[i].fill({draws(0, i), 0, 0});
    if (draws.col(i).maxCoeff() == draws.col(i).minCoeff()) continue;
    shapes[i] = {FitGaussian(draws.col(i), setpoint[i]),
                 FitUniform(draws.col(i), setpoint[i])};
    lead[i] = shapes[i][1].log_likelihood - shapes[i][0].log_likelihood;
  }
  Matrix standard = Matrix::Zero(draws.rows(), n);
  for (Index i = 0; i < n; ++i) {
    // A few Gaussian draws often look uniform, but never the other way round.
    const bool uniform =
        lead[i] > 2 * kDecisive || (lead[i] > -kDecisive && lead.sum() > 0);
    const Shape& shape = shapes[i][uniform ? 1 : 0];
    marginals_.push_back({uniform, shape.centre, shape.size});
    if (shape.size == 0) continue;
    standard.col(i) = (draws.col(i).array() - shape.centre) / shape.size;
    if (!Follows(standard.col(i), uniform)) return false;
  }
  return Uncorrelated(standard) && Uncorrelated(standard.cwiseAbs());
}

InitialStates InitialStates::Gaussian(const Vector& centre,
                                      const Vector& sizes) {
  InitialStates states;
  states.centre_ = centre;
  for (Index i = 0; i < centre.size(); ++i) {
    states.marginals_.push_back({false, centre[i], sizes[i]});
  }
  return states;
}

Matrix InitialStates::Sample(Index count, uint64_t seed) const {
  const Index n = centre_.size();
  Matrix sample(count, n);
  if (distinct() > 0) {
    for (Index e = 0; e < count; ++e)
      sample.row(e) = draws_.row(e % distinct());
    return sample;
  }
  for (Index i = 0; i < n; ++i) {
    const std::span column(sample.col(i).data(), count);
    if (radius_ > 0 || !marginals_[i].uniform) {
      FillNormal(DeriveSeed(seed, i), column);
    } else if (i >= std::ssize(kPrimes)) {
      FillUniform(DeriveSeed(seed, i), column);
    } else {
      double shift = 0;
      FillUniform(DeriveSeed(seed, i), {&shift, 1});
      for (Index e = 0; e < count; ++e) {
        column[e] =
            2 * std::fmod(RadicalInverse(e, kPrimes[i]) + 1 + shift, 1) - 1;
      }
    }
  }
  if (radius_ > 0) {
    return (radius_ * sample.rowwise().normalized()).rowwise() +
           centre_.transpose();
  }
  for (Index i = 0; i < n; ++i) {
    sample.col(i) =
        marginals_[i].centre + marginals_[i].size * sample.col(i).array();
  }
  return sample;
}

}  // namespace nlq
