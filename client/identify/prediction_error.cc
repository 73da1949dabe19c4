#include "client/identify/prediction_error.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/identify/deviance_slopes.h"
#include "client/identify/quasi_newton.h"
#include "client/identify/thresholds.h"
#include "client/math/cholesky.h"
#include "client/math/interruption.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// A step is (dB, dL, dC), column by column, and feeds the innovation back
// through dL. Up to a change of coordinates that reaches every nearby A, with
// far fewer numbers.
Index StepSize(const Predictor& predictor) {
  return predictor.b.size() + 2 * predictor.c.size();
}

Predictor Moved(Predictor predictor, const Vector& step) {
  Matrix& b = predictor.b;
  Matrix& c = predictor.c;
  const Matrix feedback =
      step.segment(b.size(), c.size()).reshaped(c.cols(), c.rows());
  predictor.a -= feedback * c;
  b += step.head(b.size()).reshaped(b.rows(), b.cols());
  b.leftCols(c.rows()) += feedback;
  c += step.tail(c.size()).reshaped(c.rows(), c.cols());
  return predictor;
}

// The largest pole that grows by little over `steps`.
double Fastest(Index steps) { return 1 + 0.5 / static_cast<double>(steps); }

// An unstable predictor fits as well as its stable mirror image, but only by
// foreseeing the noise through its first state. The Kalman filter's recursion
// finds that image, and leaves the plant's own dynamics as they are. Returns
// whether the result grows by little over `steps`.
bool Stabilise(Index steps, Predictor& predictor) {
  const double fastest = Fastest(steps);
  if (SpectralRadius(predictor.a) <= fastest) return true;
  const Matrix& a = predictor.a;
  const Matrix& c = predictor.c;
  Matrix covariance = Matrix::Identity(a.rows(), a.rows());
  Matrix gain;
  for (Index t = 0; t < std::max<Index>(steps, 100); ++t) {
    gain = a * Solve(c * covariance * c.transpose() + predictor.innovation,
                     c * covariance)
                   .transpose();
    const Matrix loop = a - gain * c;
    covariance = loop * covariance * loop.transpose() +
                 gain * predictor.innovation * gain.transpose();
  }
  predictor.a -= gain * c;
  predictor.b.leftCols(c.rows()) += gain;
  return SpectralRadius(predictor.a) <= fastest;
}

// How each whitened prediction answers a step: a column for each.
Matrix Sensitivities(const Predictor& predictor, const Matrix& whitener,
                     const Matrix& inputs, const Innovations::Path& path) {
  const Index n = whitener.rows();
  const Matrix signals = Above(inputs, path.errors);
  const Index count = signals.rows();
  const Matrix readout = (whitener * predictor.c).transpose();
  const Matrix back = predictor.a.transpose();
  Matrix columns(StepSize(predictor), n * inputs.cols());
  Matrix now = Matrix::Zero(predictor.order(), n * count);
  Matrix next = now;
  for (Index t = 0; t < inputs.cols(); ++t, now.swap(next)) {
    next = Product(back, now);
    for (Index i = 0; i < n; ++i) {
      auto column = columns.col(t * n + i);
      column.head(count * back.rows()) =
          Eigen::Map<const Vector>(&now(0, i * count), count * back.rows());
      Eigen::Map<Matrix>(&column[count * back.rows()], whitener.cols(),
                         back.rows())
          .noalias() =
          whitener.row(i).transpose() * path.states.col(t).transpose();
      next.middleCols(i * count, count).noalias() +=
          readout.col(i) * signals.col(t).transpose();
    }
  }
  return columns;
}

struct NormalEquations {
  Matrix curvature;
  Vector downhill;
};

// The gradient is exact. The curvature only shapes the step, so it is taken
// from a sample of the predictions.
NormalEquations GaussNewton(const Predictor& predictor,
                            const std::vector<Record>& records,
                            const Innovations& found) {
  const Index size = StepSize(predictor);
  double total = 0;
  for (const auto& path : found.paths) total += path.errors.size();
  const double share = std::min(1.0, (4000 + 20.0 * size) / total);
  std::vector<Matrix> samples(records.size());
  ParallelFor(static_cast<int>(records.size()), [&](int r) {
    PollInterruption();
    const FlushDenormals flush;
    const Matrix& whitener = found.Whitener(records[r]);
    const Matrix& inputs = records[r].inputs;
    const Matrix columns =
        Sensitivities(predictor, whitener, inputs, found.paths[r]);
    std::vector<int> kept;
    for (int k = 0; k < columns.cols(); ++k) {
      if (std::fmod((k + r * std::numbers::e) * std::numbers::phi, 1) < share) {
        kept.push_back(k);
      }
    }
    samples[r] = columns(Eigen::indexing::all, kept).transpose();
    if (records[r].contrast) return;
    // What a new estimate of the first state would make up for is no gain.
    const Matrix explains = found.observability.topRows(columns.cols()) *
                            found.lengths.at(inputs.cols()).root;
    samples[r] -=
        Product(Pick(explains, kept), Product(columns, explains).transpose());
  });
  Index rows = 0;
  for (const Matrix& sample : samples) rows += sample.rows();
  Matrix all(rows, size);
  for (const Matrix& sample : samples) {
    all.middleRows(rows -= sample.rows(), sample.rows()) = sample;
  }
  const auto [a, b, c] = DevianceSlopes(predictor, records, found);
  Vector uphill(size);
  uphill << b.reshaped(),
      Matrix(b.leftCols(c.rows()) - a * predictor.c.transpose()).reshaped(),
      c.reshaped();
  return {Gram(all) / share, -uphill};
}

}  // namespace

double MinimisePredictionError(const std::vector<Record>& records,
                               const ErrorFloor& floor, int iterations,
                               Predictor& predictor, bool filter_only) {
  Index longest = 1;
  for (const Record& record : records) {
    longest = std::max(longest, record.inputs.cols());
  }
  if (!Stabilise(longest, predictor)) return INFINITY;
  Innovations found(predictor, records);
  const auto reweigh = [&] {
    if (!std::isfinite(found.deviance)) return;
    UpdateCovariances(found, records, floor, predictor);
    found = Innovations(predictor, records);
  };
  reweigh();
  reweigh();
  if (const Index size = StepSize(predictor);
      !filter_only && size > kIdentify.most_curved_parameters) {
    // A run of L-BFGS does about as much as three steps of Gauss-Newton.
    for (int i = 0; i < iterations && std::isfinite(found.deviance); i += 3) {
      const double before = found.deviance;
      predictor = QuasiNewton(predictor, records, found, Fastest(longest));
      found = Innovations(predictor, records);
      reweigh();
      // Chance alone gives each parameter a deviance of 1.
      if (!(found.deviance < before - static_cast<double>(size) / 50)) break;
    }
    return std::isfinite(found.deviance) ? found.deviance : INFINITY;
  }
  int damping = -4;  // A power of ten.
  for (int i = 0; i < iterations && std::isfinite(found.deviance); ++i) {
    const double before = found.deviance;
    const auto [curvature, downhill] = GaussNewton(predictor, records, found);
    Vector scale = (curvature.diagonal().array() > 0)
                       .select(curvature.diagonal().array().rsqrt(), 0);
    if (filter_only) {
      scale.head(predictor.b.size()).setZero();
      scale.tail(predictor.c.size()).setZero();
    }
    for (; damping < 4; ++damping) {
      Matrix damped = scale.asDiagonal() * curvature * scale.asDiagonal();
      damped.diagonal().array() += std::pow(10, damping);
      Predictor trial = Moved(
          predictor, scale.asDiagonal() *
                         SolvePositive(damped, scale.cwiseProduct(downhill)));
      if (!Stabilise(longest, trial)) continue;
      Innovations there(trial, records);
      if (!(there.deviance < before)) continue;
      predictor = std::move(trial);
      found = std::move(there);
      break;
    }
    damping = std::max(damping - 1, -10);
    reweigh();
    // One parameter's worth of deviance is within the noise of the data.
    if (!(found.deviance < before - 1)) break;
  }
  return std::isfinite(found.deviance) ? found.deviance : INFINITY;
}

}  // namespace nlq
