#include "client/identify/deviance_slopes.h"

#include "common/compute/flush_denormals.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// Adds what not knowing the first states costs, by the adjoint of A^t. Without
// it, slow predictors would be flattered.
void AddUncertainty(const Predictor& predictor, const Innovations& found,
                    DevianceSlopes& slopes) {
  const FlushDenormals flush;
  const Index order = predictor.order();
  std::vector<Matrix> powers = {Matrix::Identity(order, order)};
  while (std::ssize(powers) < found.lengths.rbegin()->first) {
    powers.emplace_back(predictor.a * powers.back());
  }
  const Matrix weighted = Gram(found.whitener) * predictor.c;
  Matrix uncertain = Matrix::Zero(order, order);
  Matrix adjoint = uncertain;
  for (Index t = std::ssize(powers) - 1; t >= 0; --t) {
    if (const auto ending = found.lengths.find(t + 1);
        ending != found.lengths.end()) {
      uncertain += ending->second.count * Gram(ending->second.root.transpose());
    }
    const Matrix seen = Matrix(weighted * powers[t]) * uncertain;
    slopes.a += adjoint * powers[t].transpose();
    slopes.c += seen * powers[t].transpose();
    adjoint =
        predictor.a.transpose() * adjoint + predictor.c.transpose() * seen;
  }
}

}  // namespace

DevianceSlopes::DevianceSlopes(const Predictor& predictor,
                               const std::vector<Record>& records,
                               const Innovations& found)
    : a(Matrix::Zero(predictor.order(), predictor.order())),
      b(Matrix::Zero(predictor.order(), predictor.b.cols())),
      c(Matrix::Zero(predictor.c.rows(), predictor.order())) {
  const Matrix back = predictor.a.transpose();
  std::vector<DevianceSlopes> parts(records.size(), *this);
  ParallelFor(static_cast<int>(records.size()), [&](int r) {
    const FlushDenormals flush;
    const auto& [states, errors] = found.paths[r];
    const Index steps = states.cols() - 1;
    const Matrix weighted = Gram(found.Whitener(records[r])) * errors;
    // Column t is the slope by the state at time t + 1.
    Matrix adjoint = -predictor.c.transpose() * weighted.rightCols(steps);
    for (Index t = steps - 1; t > 0; --t) {
      adjoint.col(t - 1) += back.lazyProduct(adjoint.col(t));
    }
    parts[r].a = adjoint * states.leftCols(steps).transpose();
    parts[r].b = adjoint * records[r].inputs.leftCols(steps).transpose();
    parts[r].c = -weighted * states.transpose();
  });
  for (const DevianceSlopes& part : parts) {
    a += part.a;
    b += part.b;
    c += part.c;
  }
  AddUncertainty(predictor, found, *this);
}

}  // namespace nlq
