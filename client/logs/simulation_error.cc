#include "client/logs/simulation_error.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "client/identify/innovations.h"
#include "client/logs/thresholds.h"
#include "client/math/graph_values.h"
#include "common/exact_text.h"

namespace nlq {
namespace {

// A stays as it is. With B's columns for the outputs free, the free run still
// reaches every nearby system, and the filter keeps its poles.
struct Trial {
  Predictor predictor;
  Matrix firsts;  // The first state of each episode, a column each.
  double squares = INFINITY;

  Index parameters() const {
    return firsts.size() + predictor.c.size() + predictor.b.size();
  }

  Trial Moved(const Vector& step) const {
    Trial moved = *this;
    moved.firsts.reshaped() += step.head(firsts.size());
    moved.predictor.c.reshaped() +=
        step.segment(firsts.size(), predictor.c.size());
    moved.predictor.b.reshaped() += step.tail(predictor.b.size());
    return moved;
  }

  Trial With(const Terms& terms) const {
    Trial wider = *this;
    wider.predictor.terms = Join(predictor.terms, terms);
    wider.predictor.b =
        Beside(predictor.b, Matrix::Zero(predictor.order(), std::ssize(terms)));
    return wider;
  }
};

// The step of least squares, damped in proportion to each column's size.
Vector Step(Matrix curvature, const Vector& downhill, double damping) {
  const Vector scale = (curvature.diagonal().array() > 0)
                           .select(curvature.diagonal().array().rsqrt(), 0);
  curvature = scale.asDiagonal() * curvature * scale.asDiagonal();
  curvature.diagonal().array() += damping;
  return scale.asDiagonal() * Solve(curvature, scale.cwiseProduct(downhill));
}

class Refiner {
 public:
  Refiner(const Description& plant, const Dataset& data,
          const Predictor& predictor)
      : plant_(plant), scale_(OutputScale(plant, data)) {
    std::vector<Record> records =
        Records(plant, predictor, data, /*contrasts=*/false);
    std::ranges::stable_sort(records, std::greater(), [](const Record& record) {
      return record.inputs.cols();
    });
    for (const Record& record : records) {
      const Index steps =
          std::min(record.inputs.cols(), kLogs.refined_rows - rows_);
      if (steps < kLogs.fewest_rows ||
          std::ssize(records_) == kLogs.refined_episodes)
        break;
      records_.push_back({record.inputs.leftCols(steps)});
      rows_ += steps;
    }
  }

  bool has_data() const { return rows_ > 0; }

  Trial Start(const Predictor& predictor) const {
    Trial trial{predictor, Matrix(predictor.order(), records_.size())};
    const Innovations found(predictor, records_);
    for (Index e = 0; e < trial.firsts.cols(); ++e)
      trial.firsts.col(e) = found.paths[e].states.col(0);
    trial.squares = Errors(trial, 0).squaredNorm();
    return trial;
  }

  // Levenberg-Marquardt.
  Trial Descend(Trial trial, int iterations) const {
    double damping = 1e-3;
    for (int i = 0; i < iterations; ++i) {
      const auto [curvature, downhill] = Linearise(trial);
      const double before = trial.squares;
      for (; damping < 1e3 && trial.squares == before; damping *= 5) {
        Trial moved = trial.Moved(Step(curvature, downhill, damping));
        moved.squares = Errors(moved, 0).squaredNorm();
        if (moved.squares < before) trial = std::move(moved);
      }
      damping = std::max(damping / 25, 1e-9);
      if (!(trial.squares < (1 - 1e-4) * before)) break;
    }
    return trial;
  }

  // The best of `trial` with one more term. All are ranked by a step of
  // Gauss-Newton, and the first few are fitted.
  Trial Widen(const Trial& trial, const Terms& candidates) const {
    constexpr Index kShortList = 4;
    const auto [curvature, downhill] = Linearise(trial.With(candidates));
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
      Trial wider = Descend(trial.With({candidates[k]}), 15);
      if (wider.squares < best.squares) best = std::move(wider);
    }
    return best;
  }

  // Akaike's criterion. Errors that persist count as few samples.
  bool Beats(const Trial& trial, const Trial& other,
             Index more_parameters) const {
    const Matrix errors = Errors(trial, 0).reshaped(plant_.n(), rows_);
    const double persistence =
        std::max(0.0, errors.leftCols(rows_ - 1)
                              .cwiseProduct(errors.rightCols(rows_ - 1))
                              .sum() /
                          trial.squares);
    const double samples = static_cast<double>(errors.size()) *
                           (1 - persistence * persistence) /
                           (1 + persistence * persistence);
    const double gain = std::log(other.squares / trial.squares);
    return gain > kLeastGain &&
           samples * gain > 2 * static_cast<double>(more_parameters);
  }

 private:
  static constexpr double kLeastGain = 0.1;
  static constexpr double kNudge = 1e-7;

  std::pair<Matrix, Vector> Linearise(const Trial& trial) const {
    const Index count = trial.parameters();
    const Matrix errors = Errors(trial, count);
    Matrix slopes =
        (errors.topRows(count).rowwise() - errors.row(count)).transpose() /
        kNudge;
    slopes = slopes.array().isFinite().select(slopes, 0);
    return {Gram(slopes), -slopes.transpose() * errors.row(count).transpose()};
  }

  // A row of scaled errors with each of the first `nudged` parameters nudged,
  // which are none or all, and a last row for the trial as it is.
  Matrix Errors(const Trial& trial, Index nudged) const {
    const Predictor& model = trial.predictor;
    const Index n = plant_.n();
    const Index p = plant_.p();
    const Index order = model.order();
    const RowFunction terms(n + p, [&](Graph& graph, const Nodes& z) {
      const Nodes physical =
          graph.Shift(z, 1, Join(plant_.setpoint, plant_.trim));
      return Join(z, AddTerms(plant_, model.terms,
                              model.range.Clip(physical, graph), graph));
    });
    const Index of_c = trial.firsts.size();
    const Index of_b = of_c + model.c.size();
    Matrix errors(nudged + 1, rows_ * n);
    Matrix z(nudged + 1, n + p);
    Index column = 0;
    for (Index e = 0; e < std::ssize(records_); ++e) {
      Matrix x = trial.firsts.col(e).transpose().replicate(nudged + 1, 1);
      if (nudged > 0)
        x.middleRows(e * order, order).diagonal().array() += kNudge;
      for (const auto signals : records_[e].inputs.colwise()) {
        z.leftCols(n) = x.lazyProduct(model.c.transpose());
        for (Index k = of_c; k < std::min(of_b, nudged); ++k)
          z(k, (k - of_c) % n) += kNudge * x(k, (k - of_c) / n);
        z.rightCols(p).rowwise() = signals.segment(n, p).transpose();
        for (Index i = 0; i < n; ++i)
          errors.col(column++) = (z.col(i).array() - signals[i]) / scale_[i];
        const Matrix inputs = terms(z);
        x = Matrix(x.lazyProduct(model.a.transpose()) +
                   inputs.lazyProduct(model.b.transpose()));
        for (Index k = of_b; k < nudged; ++k)
          x(k, (k - of_b) % order) += kNudge * inputs(k, (k - of_b) / order);
      }
    }
    return errors;
  }

  const Description& plant_;
  Vector scale_;
  std::vector<Record> records_;
  Index rows_ = 0;
};

// The learner's terms, and kinks, as where a tank overflows.
Terms Candidates(const Description& plant, const Dataset& data,
                 const Terms& in_use) {
  constexpr Index kCount = 40;
  Terms terms = CandidateTerms(plant, {}, Beside(data.outputs, data.actions),
                               in_use, kCount, 1);
  terms.emplace_back();
  for (int i = 0; i < plant.n(); ++i) {
    for (const double share : {0.1, 0.3, 0.5, 0.7, 0.9, 0.98}) {
      const double knot = std::lerp(data.outputs.col(i).minCoeff(),
                                    data.outputs.col(i).maxCoeff(), share);
      terms.push_back(
          {absl::StrCat("max(", plant.states[i], ", ", ExactText(knot), ")")});
    }
  }
  std::erase_if(terms, [&](const Term& term) {
    return std::ranges::count(in_use, term) > 0;
  });
  return terms;
}

}  // namespace

Predictor RefineBySimulation(const Description& plant, const Dataset& data,
                             Predictor predictor, bool nonlinear) {
  const Refiner refiner(plant, data, predictor);
  if (!refiner.has_data()) return predictor;
  Trial best = refiner.Start(predictor);
  if (!std::isfinite(best.squares) ||
      best.parameters() > kLogs.refined_parameters)
    return predictor;
  Trial refined = refiner.Descend(best, 60);
  if (refiner.Beats(refined, best, predictor.order()))
    predictor = refined.predictor;
  for (int added = 0; nonlinear && added < kLogs.refined_terms; ++added) {
    const Trial wider = refiner.Widen(
        refined, Candidates(plant, data, refined.predictor.terms));
    if (!refiner.Beats(wider, refined, predictor.order())) break;
    refined = refiner.Descend(wider, 60);
    predictor = refined.predictor;
  }
  return predictor;
}

}  // namespace nlq
