#include "client/logs/simulation_error.h"

#include <algorithm>
#include <cmath>

#include "client/identify/innovations.h"
#include "client/identify/prediction_error.h"
#include "client/identify/thresholds.h"
#include "client/logs/thresholds.h"
#include "client/math/cholesky.h"
#include "client/math/graph_values.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"

namespace nlq {
namespace {

constexpr double kLeastGain = 0.1;  // A share of the squared errors.
constexpr double kNudge = 1e-7;     // Of a parameter's natural size.

FreeRunTrial Moved(FreeRunTrial trial, const Vector& step) {
  Predictor& predictor = trial.predictor;
  trial.firsts.reshaped() += step.head(trial.firsts.size());
  predictor.c.reshaped() +=
      step.segment(trial.firsts.size(), predictor.c.size());
  predictor.b.reshaped() += step.tail(predictor.b.size());
  return trial;
}

FreeRunTrial With(FreeRunTrial trial, const Terms& terms) {
  Predictor& predictor = trial.predictor;
  predictor.terms = Join(predictor.terms, terms);
  predictor.b =
      Beside(predictor.b, Matrix::Zero(predictor.order(), std::ssize(terms)));
  return trial;
}

// From the deviations of the outputs and the actions to what B multiplies.
Nodes AddInputs(const Description& plant, const Predictor& predictor,
                const Nodes& z, Graph& graph) {
  const Nodes physical = graph.Shift(z, 1, Join(plant.setpoint, plant.trim));
  return Join(z, AddTerms(plant, predictor.terms,
                          predictor.range.Clip(physical, graph), graph));
}

RowFunction InputsOf(const Description& plant, const Predictor& predictor) {
  return {plant.n() + plant.p(), [&](Graph& graph, const Nodes& z) {
            return AddInputs(plant, predictor, z, graph);
          }};
}

// One step of the free run, for a predictor of which one entry of C or of B may
// be nudged. The banks are the state, the logged signals, and the nudge as the
// outer products of two pairs of vectors. It gives the next state and the
// errors.
Tape CompileStep(const Description& plant, const Predictor& predictor,
                 const Vector& scale) {
  const int n = plant.n();
  const auto order = static_cast<int>(predictor.order());
  Graph graph;
  const Nodes x = graph.Inputs(0, order);
  const Nodes signals = graph.Inputs(1, n + plant.p());
  const auto nudged = [&](const Matrix& matrix, int bank,
                          const Nodes& operand) {
    const Nodes vectors =
        graph.Inputs(bank, static_cast<int>(matrix.rows() + matrix.cols()));
    const Node amount =
        graph.Dot(Slice(vectors, matrix.rows(), matrix.cols()), operand);
    Nodes product = graph.Multiply(ToRows(matrix), operand);
    for (Index i = 0; i < matrix.rows(); ++i)
      product[i] = graph.Add(product[i], graph.Mul(vectors[i], amount));
    return product;
  };
  const Nodes y = nudged(predictor.c, 2, x);
  const Nodes inputs =
      AddInputs(plant, predictor, Join(y, Slice(signals, n, plant.p())), graph);
  Nodes errors = graph.AddScaled(y, -1, Slice(signals, 0, n));
  for (int i = 0; i < n; ++i)
    errors[i] = graph.Mul(errors[i], graph.Constant(1 / scale[i]));
  return Tape(graph, {graph.AddScaled(graph.Multiply(ToRows(predictor.a), x), 1,
                                      nudged(predictor.b, 3, inputs)),
                      errors});
}

// A row for each run: the two vectors whose outer product nudges `matrix`. Its
// entries are nudged in the runs from `first`, column by column.
Matrix NudgeVectors(const Matrix& matrix, const Vector& nudges, Index first) {
  Matrix vectors =
      Matrix::Zero(nudges.size() + 1, matrix.rows() + matrix.cols());
  for (Index k = 0; k < matrix.size() && nudges.size() > 0; ++k) {
    vectors(first + k, k % matrix.rows()) = nudges[first + k];
    vectors(first + k, matrix.rows() + k / matrix.rows()) = 1;
  }
  return vectors;
}

// The step of least squares, damped in proportion to each column's size.
Vector Step(Matrix curvature, const Vector& downhill, double damping) {
  const Vector scale = (curvature.diagonal().array() > 0)
                           .select(curvature.diagonal().array().rsqrt(), 0);
  curvature = scale.asDiagonal() * curvature * scale.asDiagonal();
  curvature.diagonal().array() += damping;
  return scale.asDiagonal() *
         SolvePositive(curvature, scale.cwiseProduct(downhill));
}

}  // namespace

SimulationFit::SimulationFit(const Description& plant, const Dataset& data,
                             const Actuator& actuator)
    : plant_(plant), scale_(OutputScale(plant, data)) {
  const Matrix signals =
      Deviations(Beside(data.outputs, actuator.Effective(plant, data).actions),
                 Join(plant.setpoint, plant.trim));
  std::vector<Dataset::Episode> episodes = data.Episodes();
  std::ranges::stable_sort(episodes, std::greater(), &Dataset::Episode::steps);
  for (const auto [first, all] : episodes) {
    const Index steps = std::min(all, kLogs.refined_rows - rows_);
    if (steps < kLogs.fewest_rows ||
        std::ssize(episodes_) == kLogs.refined_episodes)
      break;
    episodes_.emplace_back(signals.middleRows(first, steps));
    rows_ += steps;
  }
}

FreeRunTrial SimulationFit::Start(const Predictor& predictor) const {
  FreeRunTrial trial{predictor, Matrix(predictor.order(), episodes_.size())};
  std::vector<Record> records;
  for (const Matrix& signals : episodes_)
    records.push_back({InputsOf(plant_, predictor)(signals).transpose()});
  const Innovations found(predictor, records);
  for (Index e = 0; e < trial.firsts.cols(); ++e)
    trial.firsts.col(e) = found.paths[e].states.col(0);
  Score(trial);
  return trial;
}

FreeRunTrial SimulationFit::Descend(FreeRunTrial trial, int iterations) const {
  double damping = 1e-3;
  for (int i = 0; i < iterations && std::isfinite(trial.squares); ++i) {
    const auto [curvature, downhill] = Linearise(trial);
    const double before = trial.squares;
    while (damping < 1e3 && trial.squares == before) {
      FreeRunTrial moved = Moved(trial, Step(curvature, downhill, damping));
      Score(moved);
      if (moved.squares < before) trial = std::move(moved);
      damping *= 5;
    }
    damping = std::max(damping / 25, 1e-9);
    if (!(trial.squares < (1 - 1e-4) * before)) break;
  }
  return trial;
}

// All are ranked by a step of Gauss-Newton, and the first few are fitted.
FreeRunTrial SimulationFit::Widen(const FreeRunTrial& trial,
                                  const Terms& candidates) const {
  constexpr Index kShortList = 4;
  const auto [curvature, downhill] = Linearise(With(trial, candidates));
  const Index order = trial.predictor.order();
  Vector gains(candidates.size());
  for (Index k = 0; k < gains.size(); ++k) {
    std::vector<int> used = Range(trial.parameters());
    for (Index i = 0; i < order; ++i)
      used.push_back(static_cast<int>(trial.parameters() + k * order + i));
    gains[k] =
        Step(curvature(used, used), downhill(used), 1e-5).dot(downhill(used));
  }
  FreeRunTrial best = trial;
  for (const int k :
       Slice(LargestFirst(gains.array().isFinite().select(gains, 0)), 0,
             std::min(kShortList, gains.size()))) {
    // That step shows a good part of any gain that could pay.
    if (!(gains[k] > kLeastGain / 10 * trial.squares)) break;
    FreeRunTrial wider = Descend(With(trial, {candidates[k]}), 15);
    if (wider.squares < best.squares) best = std::move(wider);
  }
  return best;
}

bool SimulationFit::Beats(const FreeRunTrial& trial, const FreeRunTrial& other,
                          Index more_parameters) const {
  const double square = std::pow(std::max(0.0, trial.persistence), 2);
  const double samples =
      static_cast<double>(rows_ * plant_.n()) * (1 - square) / (1 + square);
  const double gain = std::log(other.squares / trial.squares);
  return gain > kLeastGain &&
         samples * gain > 2 * static_cast<double>(more_parameters);
}

void SimulationFit::Score(FreeRunTrial& trial) const {
  const Matrix errors = Errors(trial, {}).reshaped(plant_.n(), rows_);
  // Exact data leave only rounding, in which there is nothing to gain.
  trial.squares =
      errors.allFinite()
          ? errors.squaredNorm() + static_cast<double>(errors.size()) *
                                       std::pow(kIdentify.least_error, 2)
          : INFINITY;
  trial.persistence = errors.leftCols(rows_ - 1)
                          .cwiseProduct(errors.rightCols(rows_ - 1))
                          .sum() /
                      trial.squares;
}

std::pair<Matrix, Vector> SimulationFit::Linearise(
    const FreeRunTrial& trial) const {
  const Predictor& predictor = trial.predictor;
  const Index count = trial.parameters();
  const double state =
      1 / (scale_.cwiseInverse().asDiagonal() * predictor.c).norm();
  const Vector inputs = ColumnRms(InputsOf(plant_, predictor)(episodes_[0]));
  const Vector of_b =
      state * (inputs.array() > 0).select(inputs, 1).cwiseInverse();
  Vector nudges(count);
  nudges << Vector::Constant(trial.firsts.size(), state),
      (scale_ / state).replicate(predictor.order(), 1),
      Matrix(of_b.transpose().replicate(predictor.order(), 1)).reshaped();
  nudges *= kNudge;
  Eigen::ArrayXd inverse = nudges.cwiseInverse();
  if (!predictor.initial.any()) inverse.head(trial.firsts.size()).setZero();
  // The nudged errors turn into slopes where they lie, since they are many.
  Matrix errors = Errors(trial, nudges);
  for (auto column : errors.colwise()) {
    auto slopes = column.head(count).array();
    slopes = (slopes - column[count]) * inverse;
    if (!std::isfinite(slopes.sum()))
      slopes = slopes.isFinite().select(slopes, 0);
  }
  const Matrix gram = Gram(errors.transpose());
  return {gram.topLeftCorner(count, count), -gram.col(count).head(count)};
}

// A row of scaled errors for each of the nudges, which are of all parameters or
// none, and a last row for the trial as it is.
Matrix SimulationFit::Errors(const FreeRunTrial& trial,
                             const Vector& nudges) const {
  const Predictor& model = trial.predictor;
  const Index n = plant_.n();
  const Index order = model.order();
  const Index runs = nudges.size() + 1;
  const Tape step = CompileStep(plant_, model, scale_);
  const Matrix of_c = NudgeVectors(model.c, nudges, trial.firsts.size());
  const Matrix of_b =
      NudgeVectors(model.b, nudges, trial.firsts.size() + model.c.size());
  Matrix firsts = trial.firsts.reshaped().transpose().replicate(runs, 1);
  if (runs > 1) firsts.diagonal() += nudges.head(firsts.cols());
  Matrix errors(runs, rows_ * n);
  ParallelFor(TileCount(static_cast<int>(runs)), [&](int tile) {
    const FlushDenormals flush;
    const Index first = Index{tile} * kLanes;
    const Index count = std::min<Index>(kLanes, runs - first);
    const auto load = [&](const Matrix& matrix) {
      std::vector<Row> rows(matrix.cols());
      LoadTile(matrix, first, rows.data());
      return rows;
    };
    const std::vector<Row> c = load(of_c);
    const std::vector<Row> b = load(of_b);
    std::vector<Row> next(order);
    std::vector<Row> logged(n + plant_.p());
    std::vector<Row> found(n);
    Index column = 0;
    for (Index e = 0; e < std::ssize(episodes_); ++e) {
      std::vector<Row> x = load(firsts.middleCols(e * order, order));
      for (const auto signals : episodes_[e].rowwise()) {
        for (Index i = 0; i < signals.size(); ++i)
          std::ranges::fill(logged[i].lane, signals[i]);
        step.Run({x.data(), logged.data(), c.data(), b.data()},
                 {next.data(), found.data()});
        x.swap(next);
        for (const Row& row : found)
          std::copy_n(row.lane, count, &errors(first, column++));
      }
    }
  });
  return errors;
}

double RetuneFilter(const Description& plant, const Dataset& data,
                    Predictor& predictor) {
  const std::vector<Record> records =
      Records(plant, predictor, data, /*contrasts=*/false);
  const Vector floor = kIdentify.least_error * OutputScale(plant, data);
  return MinimisePredictionError(records, {floor, floor}, 25, predictor,
                                 /*filter_only=*/true) +
         static_cast<double>(predictor.b.size() + predictor.c.size()) *
             std::log(data.rows());
}

}  // namespace nlq
