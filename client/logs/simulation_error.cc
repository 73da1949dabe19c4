#include "client/logs/simulation_error.h"

#include <algorithm>
#include <cmath>

#include "client/identify/innovations.h"
#include "client/identify/prediction_error.h"
#include "client/identify/thresholds.h"
#include "client/logs/thresholds.h"
#include "client/math/graph_values.h"

namespace nlq {
namespace {

using Trial = SimulationFit::Trial;

constexpr double kNudge = 1e-7;  // Of a parameter's natural size.

Trial Moved(Trial trial, const Vector& step) {
  Predictor& predictor = trial.predictor;
  trial.firsts.reshaped() += step.head(trial.firsts.size());
  predictor.c.reshaped() +=
      step.segment(trial.firsts.size(), predictor.c.size());
  predictor.b.reshaped() += step.tail(predictor.b.size());
  return trial;
}

Trial With(Trial trial, const Terms& terms) {
  Predictor& predictor = trial.predictor;
  predictor.terms = Join(predictor.terms, terms);
  predictor.b =
      Beside(predictor.b, Matrix::Zero(predictor.order(), std::ssize(terms)));
  return trial;
}

// From the deviations of the outputs and the actions to what B multiplies.
RowFunction InputsOf(const Description& plant, const Predictor& predictor) {
  return {plant.n() + plant.p(), [&](Graph& graph, const Nodes& z) {
            const Nodes physical =
                graph.Shift(z, 1, Join(plant.setpoint, plant.trim));
            return Join(z,
                        AddTerms(plant, predictor.terms,
                                 predictor.range.Clip(physical, graph), graph));
          }};
}

// The step of least squares, damped in proportion to each column's size.
Vector Step(Matrix curvature, const Vector& downhill, double damping) {
  const Vector scale = (curvature.diagonal().array() > 0)
                           .select(curvature.diagonal().array().rsqrt(), 0);
  curvature = scale.asDiagonal() * curvature * scale.asDiagonal();
  curvature.diagonal().array() += damping;
  return scale.asDiagonal() * Solve(curvature, scale.cwiseProduct(downhill));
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

Trial SimulationFit::Start(const Predictor& predictor) const {
  Trial trial{predictor, Matrix(predictor.order(), episodes_.size())};
  std::vector<Record> records;
  for (const Matrix& signals : episodes_)
    records.push_back({InputsOf(plant_, predictor)(signals).transpose()});
  const Innovations found(predictor, records);
  for (Index e = 0; e < trial.firsts.cols(); ++e)
    trial.firsts.col(e) = found.paths[e].states.col(0);
  Score(trial);
  return trial;
}

Trial SimulationFit::Descend(Trial trial, int iterations) const {
  double damping = 1e-3;
  for (int i = 0; i < iterations && std::isfinite(trial.squares); ++i) {
    const auto [curvature, downhill] = Linearise(trial);
    const double before = trial.squares;
    while (damping < 1e3 && trial.squares == before) {
      Trial moved = Moved(trial, Step(curvature, downhill, damping));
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
Trial SimulationFit::Widen(const Trial& trial, const Terms& candidates) const {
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
  Trial best = trial;
  for (const int k :
       Slice(LargestFirst(gains.array().isFinite().select(gains, 0)), 0,
             std::min(kShortList, gains.size()))) {
    Trial wider = Descend(With(trial, {candidates[k]}), 15);
    if (wider.squares < best.squares) best = std::move(wider);
  }
  return best;
}

bool SimulationFit::Beats(const Trial& trial, const Trial& other,
                          Index more_parameters) const {
  constexpr double kLeastGain = 0.1;
  const double square = std::pow(std::max(0.0, trial.persistence), 2);
  const double samples =
      static_cast<double>(rows_ * plant_.n()) * (1 - square) / (1 + square);
  const double gain = std::log(other.squares / trial.squares);
  return gain > kLeastGain &&
         samples * gain > 2 * static_cast<double>(more_parameters);
}

void SimulationFit::Score(Trial& trial) const {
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

std::pair<Matrix, Vector> SimulationFit::Linearise(const Trial& trial) const {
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
  const Matrix errors = Errors(trial, nudges);
  Matrix slopes =
      (errors.topRows(count).rowwise() - errors.row(count)).transpose() *
      nudges.cwiseInverse().asDiagonal();
  if (!predictor.initial.any()) slopes.leftCols(trial.firsts.size()).setZero();
  slopes = slopes.array().isFinite().select(slopes, 0);
  return {Gram(slopes), -slopes.transpose() * errors.row(count).transpose()};
}

// A row of scaled errors for each of the nudges, which are of all parameters or
// none, and a last row for the trial as it is.
Matrix SimulationFit::Errors(const Trial& trial, const Vector& nudges) const {
  const Predictor& model = trial.predictor;
  const Index n = plant_.n();
  const Index p = plant_.p();
  const Index order = model.order();
  const Index nudged = nudges.size();
  const RowFunction inputs_of = InputsOf(plant_, model);
  const Index of_c = trial.firsts.size();
  const Index of_b = of_c + model.c.size();
  Matrix errors(nudged + 1, rows_ * n);
  Matrix z(nudged + 1, n + p);
  Index column = 0;
  for (Index e = 0; e < std::ssize(episodes_); ++e) {
    Matrix x = trial.firsts.col(e).transpose().replicate(nudged + 1, 1);
    if (nudged > 0)
      x.middleRows(e * order, order).diagonal() +=
          nudges.segment(e * order, order);
    for (const auto signals : episodes_[e].rowwise()) {
      z.leftCols(n) = x.lazyProduct(model.c.transpose());
      for (Index k = of_c; k < std::min(of_b, nudged); ++k)
        z(k, (k - of_c) % n) += nudges[k] * x(k, (k - of_c) / n);
      z.rightCols(p).rowwise() = signals.tail(p);
      for (Index i = 0; i < n; ++i)
        errors.col(column++) = (z.col(i).array() - signals[i]) / scale_[i];
      const Matrix inputs = inputs_of(z);
      x = Matrix(x.lazyProduct(model.a.transpose()) +
                 inputs.lazyProduct(model.b.transpose()));
      for (Index k = of_b; k < nudged; ++k)
        x(k, (k - of_b) % order) += nudges[k] * inputs(k, (k - of_b) / order);
    }
  }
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
