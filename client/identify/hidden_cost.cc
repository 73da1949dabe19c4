#include "client/identify/hidden_cost.h"

#include <algorithm>
#include <cmath>

#include "client/identify/thresholds.h"
#include "client/math/statistics.h"
#include "common/lists.h"
namespace nlq {
namespace {

// Takes out any negative curvature, since a policy would seek it.
void MakeConvex(const Matrix& z, QuadraticCost& cost) {
  const Matrix moments = Gram(z) / z.rows();
  const Matrix whiten =
      InverseRoot(moments, std::pow(10 * kIdentify.least_error, 2));
  if (cost.exact || whiten.cols() == 0) return;
  const Matrix unwhiten = moments * whiten;
  const auto [values, vectors] =
      SymmetricSpectrum(unwhiten.transpose() * cost.weights * unwhiten);
  cost.weights = Gram(values.cwiseMax(0).cwiseSqrt().asDiagonal() *
                      Matrix(whiten * vectors).transpose());
  cost.slope = whiten * Vector(unwhiten.transpose() * cost.slope);
  cost.level += values.cwiseMin(0).sum();
}

// Each of `signals` through a first-order lag with this pole.
Matrix Lag(const Dataset& data, const Matrix& signals, double pole) {
  Matrix states = Matrix::Zero(signals.rows(), signals.cols());
  for (Index row = 1; row < data.rows(); ++row) {
    if (data.times[row] > 0)
      states.row(row) = pole * states.row(row - 1) + signals.row(row - 1);
  }
  return states;
}

void AddLags(double pole, const std::vector<int>& inputs,
             Predictor& predictor) {
  const Index count = std::ssize(inputs);
  predictor.AddStates(count);
  predictor.a.diagonal().tail(count).setConstant(pole);
  for (Index k = 0; k < count; ++k)
    predictor.b(predictor.order() - count + k, inputs[k]) = 1;
}

// Regresses the costs on ever more signals, for as long as Schwarz's criterion
// improves. The simplest account that the data allow is the most precise.
class CostSearch {
 public:
  CostSearch(const Dataset& data, const Matrix& signals, Index most_rows)
      : rows_(Arrange(data, most_rows).rows),
        costs_(Pick(data.costs, rows_)),
        signals_(Pick(signals, rows_)) {
    // The error of a square grows with its size.
    const Vector rough = FitQuadraticCost(signals_, costs_).At(signals_);
    const double least = costs_.minCoeff();
    errors_ = ((rough.array() - least).max(0) + Median(ToRows(costs_)) - least +
               1e-300)
                  .sqrt();
    std::vector<int> middle;
    for (const std::array<int, 3>& triple : data.Triples()) {
      plus_.push_back(triple[0]);
      minus_.push_back(triple[1]);
      middle.push_back(triple[2]);
    }
    costs_ =
        Above(costs_, (Pick(data.costs, plus_) + Pick(data.costs, minus_)) / 2 -
                          Pick(data.costs, middle));
    errors_ = Above(
        errors_, Vector::Constant(std::ssize(plus_), kIdentify.least_contrast /
                                                         2 * errors_.mean()));
    best_ = Fit(signals);
  }

  // By how much the criterion would fall with `signals`, for each row.
  double Gain(const Matrix& signals) const {
    return best_.exact ? 0
                       : (best_.criterion - Fit(signals).criterion) /
                             static_cast<double>(rows_.size());
  }

  bool Improves(const Matrix& signals) {
    if (best_.exact) return false;
    QuadraticCost trial = Fit(signals);
    if (!(trial.criterion < best_.criterion)) return false;
    best_ = std::move(trial);
    signals_ = Pick(signals, rows_);
    return true;
  }

  QuadraticCost Result() const {
    QuadraticCost cost = best_;
    MakeConvex(signals_, cost);
    return cost;
  }

 private:
  QuadraticCost Fit(const Matrix& signals) const {
    return FitQuadraticCost(
        Above(Pick(signals, rows_),
              (Pick(signals, plus_) - Pick(signals, minus_)) / 2),
        costs_, errors_, std::ssize(plus_));
  }

  std::vector<int> rows_, plus_, minus_;
  Vector costs_, errors_;
  Matrix signals_;
  QuadraticCost best_;
};

struct LagChoice {
  double pole = 0;
  std::vector<int> inputs;
  double gain = 3 * kIdentify.worthwhile_term;
};

// The lag of the actions, or of those and the outputs, that best explains what
// `signals` leave of the cost.
LagChoice ChooseLag(const Description& plant, const Dataset& data,
                    const Matrix& signals, const Matrix& inputs) {
  LagChoice best;
  const std::vector<int> all = Range(inputs.cols());
  const Index rows = RowsForCrossTerms(signals.cols() + inputs.cols());
  if (rows == 0 || rows > std::min(kIdentify.search_rows, data.rows() / 2) / 4)
    return best;
  const CostSearch search(data, signals, 2 * kIdentify.search_rows);
  const auto improves = [&](double pole, const std::vector<int>& chosen) {
    const double gain = search.Gain(
        Beside(signals, Lag(data, inputs(Eigen::indexing::all, chosen), pole)));
    if (gain > best.gain) best = {pole, chosen, gain};
    return gain == best.gain;
  };
  for (const double pole : {0.0, 0.6, 0.9, 0.98}) {
    improves(pole, Slice(all, plant.n(), plant.p()));
    improves(pole, all);
  }
  for (double ratio = 2; ratio > 1.1 && !best.inputs.empty();) {
    const auto [pole, chosen, gain] = best;
    const double rate = 1 - pole;
    if (rate < 1e-3 ||
        (!improves(1 - rate / ratio, chosen) &&
         !improves(std::max(0.0, 1 - rate * ratio), chosen)) ||
        best.gain < gain + 1e-3) {
      ratio = std::sqrt(ratio);
    }
  }
  return best;
}

}  // namespace

CostModel FitHiddenCost(const Description& plant, const Dataset& data,
                        const Matrix& hidden, Predictor& predictor) {
  constexpr Index kMaxNumbers = 12'000'000;
  constexpr int kMostLags = 2;
  const Index n = plant.n();
  const Index p = plant.p();
  const Index order = predictor.order();
  const Matrix stored = predictor.actuator.States(plant, data);
  // The fit is to `z` times `selection`. Lags join `z` at its end.
  Matrix z = Beside(Beside(Errors(plant, data.outputs), hidden),
                    Beside(stored, Deviations(data.actions, plant.trim)));
  const Index size = z.cols();
  const Matrix all = Matrix::Identity(size, size);
  Matrix selection = Beside(all.leftCols(n), all.rightCols(p));
  CostSearch search(
      data, z * selection,
      kMaxNumbers / std::max(size, RowsForCrossTerms(n + order + 2 * p)));
  const auto widen = [&](const Matrix& from, const Matrix& more) {
    const Matrix wider = Beside(from, more);
    if (search.Improves(Product(z, wider))) selection = wider;
  };
  widen(selection, all.middleCols(n + order, p));
  Matrix clipped = z;
  clipped.rightCols(p) = Deviations(Applied(plant, data.actions), plant.trim);
  const bool on_applied = clipped != z && search.Improves(clipped * selection);
  if (on_applied) z = clipped;
  const Matrix measured = selection;
  widen(measured, all.middleCols(n, order) * predictor.c.transpose());
  widen(measured, all.middleCols(n, order));

  const Matrix inputs = predictor.Inputs(plant, data).leftCols(n + p);
  for (int i = 0; i < kMostLags && !search.Result().exact; ++i) {
    const Matrix signals = Product(z, selection);
    const LagChoice lag = ChooseLag(plant, data, signals, inputs);
    const Index count = std::ssize(lag.inputs);
    const Matrix states =
        Lag(data, inputs(Eigen::indexing::all, lag.inputs), lag.pole);
    if (count == 0 || !search.Improves(Beside(signals, states))) break;
    AddLags(lag.pole, lag.inputs, predictor);
    z = Beside(z, states);
    selection.conservativeResizeLike(
        Matrix::Zero(z.cols(), selection.cols() + count));
    selection.bottomRightCorner(count, count).setIdentity();
  }
  const std::vector<int> places = Range(z.cols());
  selection = Pick(selection, Join(Slice(places, 0, n + order),
                                   Slice(places, size, z.cols() - size),
                                   Slice(places, n + order, size - n - order)));
  QuadraticCost cost = search.Result();
  cost.weights = selection * cost.weights * selection.transpose();
  cost.slope = selection * cost.slope;
  cost.on_applied = on_applied;
  return CostModel::Of(data, cost);
}

}  // namespace nlq
