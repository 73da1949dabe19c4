#include "client/identify/innovations.h"

#include <algorithm>
#include <cmath>

#include "client/math/interruption.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"
namespace nlq {
namespace {

double LogDeterminant(const Matrix& s) {
  const Vector inverse = s.diagonal().cwiseSqrt().cwiseInverse();
  const Matrix unit = inverse.asDiagonal() * s * inverse.asDiagonal();
  return (SymmetricSpectrum(unit).values.array().log() +
          s.diagonal().array().log())
      .sum();
}

// With the prior L L', the posterior is L V diag(shrink)^2 V' L'.
struct Posterior {
  Matrix root;
  Vector shrink;

  Posterior(const Matrix& prior_root, const Matrix& information)
      : root(prior_root) {
    if (root.cols() == 0) return;
    const auto [values, vectors] = SymmetricSpectrum(
        Product(root.transpose(), Product(information, root)));
    shrink = (1 + values.array().max(0)).rsqrt();
    root = Product(root, vectors) * shrink.asDiagonal();
  }
};

// `pushes` holds the first state, and then what the inputs add to each next
// one.
Innovations::Path Filter(const Predictor& predictor, const Matrix& inputs,
                         Matrix pushes) {
  Propagate(predictor.a, pushes);
  Matrix errors =
      inputs.topRows(predictor.c.rows()) - Product(predictor.c, pushes);
  return {std::move(pushes), std::move(errors)};
}

}  // namespace

Innovations::Innovations(const Predictor& predictor,
                         const std::vector<Record>& records)
    : whitener(InverseRoot(predictor.innovation, 0).transpose()),
      contrast_whitener(InverseRoot(predictor.contrast, 0).transpose()),
      paths(records.size()) {
  PollInterruption();
  const FlushDenormals flush;
  const Index n = whitener.rows();
  const Index order = predictor.order();
  const double volumes[] = {LogDeterminant(predictor.innovation),
                            LogDeterminant(predictor.contrast)};
  for (const auto& [inputs, contrast] : records) {
    deviance += static_cast<double>(inputs.cols()) * volumes[contrast ? 1 : 0];
    lengths[inputs.cols()].count += contrast ? 0 : 1;
  }
  const Matrix prior_root = SquareRoot(predictor.initial);
  std::map<Index, Vector> shrinks;
  observability.resize(n * lengths.rbegin()->first, order);
  Matrix power = whitener * predictor.c;
  Matrix information = Matrix::Zero(order, order);
  Index t = 0;
  for (auto& [size, length] : lengths) {
    const Index shorter = t;
    for (; t < size; ++t, power = Product(power, predictor.a))
      observability.middleRows(t * n, n) = power;
    information +=
        Gram(observability.middleRows(shorter * n, (size - shorter) * n));
    const Posterior posterior(prior_root, information);
    length = {length.count, information, posterior.root,
              Matrix::Zero(order, order)};
    shrinks[size] = posterior.shrink;
    deviance -= 2 * length.count * posterior.shrink.array().log().sum();
  }

  Vector squares = Vector::Zero(std::ssize(records));
  Matrix evidence = Matrix::Zero(order, squares.size());
  ParallelFor(static_cast<int>(records.size()), [&](int r) {
    const FlushDenormals flush_here;
    const auto& [inputs, contrast] = records[r];
    Matrix pushes =
        Beside(Vector::Zero(order),
               Product(predictor.b, inputs.leftCols(inputs.cols() - 1)));
    Path& path = paths[r] = Filter(predictor, inputs, pushes);
    if (!contrast) {
      const Matrix& root = lengths.at(inputs.cols()).root;
      evidence.col(r) = observability.topRows(n * inputs.cols()).transpose() *
                        Product(whitener, path.errors).reshaped();
      const Vector weights = root.transpose() * evidence.col(r);
      pushes.col(0) = root * weights;
      path = Filter(predictor, inputs, std::move(pushes));
      squares[r] =
          weights.cwiseProduct(shrinks.at(inputs.cols())).squaredNorm();
    }
    squares[r] += Product(Whitener(records[r]), path.errors).squaredNorm();
  });
  deviance += squares.sum();
  for (Index r = 0; r < squares.size(); ++r) {
    lengths[records[r].inputs.cols()].evidence +=
        evidence.col(r) * evidence.col(r).transpose();
  }
}

void UpdateCovariances(const Innovations& found,
                       const std::vector<Record>& records,
                       const ErrorFloor& floor, Predictor& predictor) {
  const Index n = floor.level.size();
  Matrix sums[] = {Matrix::Zero(n, n), Matrix::Zero(n, n)};
  double counts[] = {0, 0};
  for (size_t r = 0; r < records.size(); ++r) {
    const Matrix& errors = found.paths[r].errors;
    const int kind = records[r].contrast ? 1 : 0;
    sums[kind] += Gram(errors.transpose());
    counts[kind] += static_cast<double>(errors.cols());
  }
  double episodes = 0;
  for (const auto& [size, length] : found.lengths) {
    episodes += length.count;
    // Estimating the first states has used up some of the samples.
    counts[0] -= length.count / static_cast<double>(n) *
                 Product(length.information, length.root)
                     .cwiseProduct(length.root)
                     .sum();
  }
  predictor.innovation = sums[0] / std::max(1.0, counts[0]);
  predictor.innovation.diagonal() += floor.level.cwiseAbs2();
  predictor.contrast = sums[1] / std::max(1.0, counts[1]);
  predictor.contrast.diagonal() += floor.contrast.cwiseAbs2();
  for (int pass = 0; pass < 4; ++pass) {
    const Matrix prior_root = SquareRoot(predictor.initial);
    predictor.initial.setZero();
    for (const auto& [size, length] : found.lengths) {
      const Matrix left =
          Gram(Posterior(prior_root, length.information).root.transpose());
      predictor.initial += (Product(left, Product(length.evidence, left)) +
                            length.count * left) /
                           episodes;
    }
  }
}

}  // namespace nlq
