#include "client/identify/deviance_slopes.h"

#include "common/compute/flush_denormals.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// Adds what not knowing the first states costs, by the adjoint of C A^t.
// Without it, slow predictors would be flattered.
void AddUncertainty(const Predictor& predictor, const Innovations& found,
                    DevianceSlopes& slopes) {
  const FlushDenormals flush;
  const Index order = predictor.order();
  const Index n = found.whitener.rows();
  const Index steps = found.lengths.rbegin()->first;
  Matrix uncertain = Matrix::Zero(order, order);
  // The slope by the block of O for time t, with all that follows from it.
  Matrix adjoint = Matrix::Zero(n, order);
  for (Index t = steps - 1; t >= 0; --t) {
    if (const auto ending = found.lengths.find(t + 1);
        ending != found.lengths.end()) {
      uncertain += ending->second.count * Gram(ending->second.root.transpose());
    }
    const auto seen = found.observability.middleRows(t * n, n);
    slopes.a += Product(seen.transpose(), adjoint);
    adjoint =
        Product(adjoint, predictor.a.transpose()) + Product(seen, uncertain);
  }
  slopes.c += found.whitener.transpose() * adjoint;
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
    const Matrix weighted = Product(Gram(found.Whitener(records[r])), errors);
    // Column t is the slope by the state at time t + 1.
    Matrix adjoint =
        -Product(predictor.c.transpose(), weighted.rightCols(steps))
             .rowwise()
             .reverse();
    Propagate(back, adjoint);
    adjoint.rowwise().reverseInPlace();
    parts[r].a = Product(adjoint, states.leftCols(steps).transpose());
    parts[r].b =
        Product(adjoint, records[r].inputs.leftCols(steps).transpose());
    parts[r].c = -Product(weighted, states.transpose());
  });
  for (const DevianceSlopes& part : parts) {
    a += part.a;
    b += part.b;
    c += part.c;
  }
  AddUncertainty(predictor, found, *this);
}

}  // namespace nlq
