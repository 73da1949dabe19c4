#include "client/identify/arx.h"

#include <algorithm>

#include "client/identify/quadratic_cost.h"
#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "client/math/regression.h"
#include "common/random.h"

namespace nlq {
namespace {

// The most steps of this many signals that leave a regression enough rows.
int LongestPast(const Dataset& data, Index signals, Index other_columns = 0) {
  auto past = static_cast<int>(std::clamp<Index>(
      kIdentify.most_past_columns / signals, 1, kIdentify.longest_past));
  const auto rows_from = [&](int time) {
    return std::ranges::count_if(data.times, [&](int t) { return t >= time; });
  };
  while (past > 0 && rows_from(past) < 5 * (past * signals + other_columns)) {
    --past;
  }
  return past;
}

Matrix TermValues(const Description& plant, const Terms& terms,
                  const Dataset& data) {
  const Matrix values =
      RowFunction(plant.n() + plant.p(), [&](Graph& graph, const Nodes& z) {
        return AddTerms(plant, terms, z, graph);
      })(Beside(data.outputs, Applied(plant, data.actions)));
  return values.array().isFinite().select(values, 0);
}

Terms LinearTerms(const Description& plant) {
  Terms terms;
  for (const std::string& deviation : DeviationExpressions(plant)) {
    terms.push_back({deviation});
  }
  return terms;
}

// Without the steps in which an output jumps, as a reference does. There are
// few, and a flexible fit would explain them by chance.
Arrangement WithoutJumps(const Dataset& data, const Arrangement& arranged) {
  const Matrix sizes = Changes(data).cwiseAbs();
  Eigen::RowVectorXd most(sizes.cols());
  for (Index i = 0; i < most.size(); ++i) {
    Vector column = sizes.col(i);
    const auto upper = column.begin() + column.size() * 19 / 20;
    std::nth_element(column.begin(), upper, column.end());
    most[i] = 2 * kIdentify.significant * *upper;
  }
  const auto jumps = [&](Index k) {
    return (sizes.row(arranged.rows[k]).array() > most.array()).any();
  };
  Arrangement kept;
  for (Index k = 0; k < std::ssize(arranged.rows); ++k) {
    const bool paired = k < 2 * arranged.pairs;
    const Index partner = !paired              ? k
                          : k < arranged.pairs ? k + arranged.pairs
                                               : k - arranged.pairs;
    if (jumps(k) || jumps(partner)) continue;
    kept.rows.push_back(arranged.rows[k]);
    kept.pairs += k < arranged.pairs ? 1 : 0;
  }
  return kept;
}

// The next outputs on `past` steps of the linear signals, then of `terms`. The
// actions of the latest `delay` steps are left out.
struct Arx {
  struct Options {
    int delay;
    bool paired;  // Whether contrasts are weighted by their own precision.
    bool with_jumps;
  };

  Arx(const Description& plant, const Dataset& data, const Terms& terms,
      int past, Options options = {})
      : arranged(options.with_jumps ? Rows(data, past)
                                    : WithoutJumps(data, Rows(data, past))),
        columns(Columns(plant, data, terms, past, options.delay)),
        fit(columns, Errors(plant, Pick(data.next, arranged.rows)),
            options.paired ? arranged.pairs : 0,
            Index{past} * (plant.n() + plant.p())) {}

  static Arrangement Rows(const Dataset& data, int past) {
    return Arrange(data, 6 * kIdentify.search_rows, past - 1);
  }

  Matrix Columns(const Description& plant, const Dataset& data,
                 const Terms& terms, int past, int delay) const {
    const auto lagged = [&](const Terms& of) {
      return Lagged(data, TermValues(plant, of, data), arranged.rows, 0,
                    past - 1);
    };
    Matrix linear = lagged(LinearTerms(plant));
    for (Index lag = 0; lag < delay; ++lag) {
      linear.middleCols(lag * (plant.n() + plant.p()) + plant.n(), plant.p())
          .setZero();
    }
    return Beside(linear, lagged(terms));
  }

  // Whether the error of the contrasts is far below any that would count.
  bool PairsCancel(const Vector& floor) const {
    return arranged.pairs > 2 * columns.cols() &&
           (fit.misfit().array() <
            ((kIdentify.least_contrast * fit.noise() + floor) / 50).array())
               .all();
  }

  // Whether nothing noticeable is left of what the actions did.
  bool ExplainsContrasts(const Dataset& data, const Vector& floor) const {
    const Index pairs = arranged.pairs;
    if (pairs <= 2 * columns.cols()) return false;
    const Matrix changes = Pick(Changes(data), arranged.rows);
    const Vector effect =
        ColumnRms(changes.topRows(pairs) - changes.middleRows(pairs, pairs));
    return (fit.misfit().array() <
            kIdentify.noticeable * (effect / 2 + floor).array())
        .all();
  }

  // Schwarz's criterion for each row: 0.1 lower is a tenth off one variance.
  double Score() const {
    return fit.Criterion() / static_cast<double>(columns.rows());
  }

  Arrangement arranged;
  Matrix columns;
  Regression fit;
};

// The steps for which the latest actions explain nothing.
int FindDelay(const Description& plant, const Dataset& data) {
  const int past = LongestPast(data, plant.n() + plant.p());
  if (past == 0) return 0;
  const Arx whole(plant, data, {}, past, {.paired = true});
  const double bar =
      whole.Score() + std::pow(kIdentify.significant, 2) / whole.columns.rows();
  int delay = 0;
  while (
      delay < past &&
      Arx(plant, data, {}, past, {.delay = delay + 1, .paired = true}).Score() <
          bar)
    ++delay;
  // Actions with no effect at all show no dead time.
  return delay < past ? delay : 0;
}

// Gives each drive the backlash or the rate limit that explains most, if any
// explains much.
void FindDrives(const Description& plant, const Dataset& data,
                const Terms& terms, Actuator& actuator) {
  const int past =
      std::min(4, LongestPast(data, plant.n() + plant.p() + std::ssize(terms)));
  if (past == 0) return;
  const auto score = [&](const Actuator& trial, int steps) {
    return Arx(plant, trial.Effective(plant, data), terms, steps).Score();
  };
  const Vector sizes =
      ColumnRms(Deviations(Applied(plant, data.actions), plant.trim));
  double least = score(actuator, past);
  for (int k = 0; k < plant.p(); ++k) {
    Actuator best = actuator;
    double bar = least - 3 * kIdentify.worthwhile_term -
                 2 * std::pow(kIdentify.significant, 2) /
                     static_cast<double>(data.rows());
    const auto improves = [&](Actuator::Drive drive) {
      Actuator trial = actuator;
      trial.drives.resize(plant.p());
      trial.drives[k] = drive;
      const double found = score(trial, past);
      if (!(found < bar)) return false;
      least = bar = found;
      best = std::move(trial);
      return true;
    };
    const double before = least;
    for (int halvings = -1; halvings < 5; ++halvings) {
      improves({.backlash = std::ldexp(sizes[k], -halvings - 1)});
      improves({.rate = std::ldexp(sizes[k], -halvings)});
    }
    for (int halvings = 0; least < before && halvings < 9; ++halvings) {
      const double ratio = std::pow(1.5, std::ldexp(1, -halvings));
      const auto [backlash, rate] = best.drives[k];
      if (!improves({backlash * ratio, rate * ratio}))
        improves({backlash / ratio, rate / ratio});
    }
    actuator = best;
  }
  // With so short a past, a slow drive can stand in for a longer one.
  const int longer = std::min(
      4 * past, LongestPast(data, plant.n() + plant.p() + std::ssize(terms)));
  const Actuator ideal{actuator.delay};
  if (!actuator.drives.empty() &&
      !(score(actuator, longer) <
        score(ideal, longer) - kIdentify.worthwhile_term)) {
    actuator = ideal;
  }
}

// Adds the terms that explain most, one at a time, and drops those that the
// others have made idle.
Terms SearchTerms(const Description& plant, std::span<const std::string> basis,
                  const Dataset& data, Terms terms, int past,
                  Arx::Options options, uint64_t seed) {
  constexpr Index kCandidates = 300;
  constexpr int kLags = 3;
  constexpr int kShortList = 6;
  const Matrix points = Beside(data.outputs, Applied(plant, data.actions));

  Arx arx(plant, data, terms, past, options);
  const auto replace_if_below = [&](double margin, const Terms& trial) {
    Arx other(plant, data, trial, past, options);
    if (!(other.Score() < arx.Score() + margin)) return false;
    arx = std::move(other);
    terms = trial;
    return true;
  };
  for (uint64_t round = 0; std::ssize(terms) < kIdentify.most_hidden_terms;
       ++round) {
    Terms candidates =
        CandidateTerms(plant, basis, points, Join(LinearTerms(plant), terms),
                       kCandidates, DeriveSeed(seed, round));
    if (!std::ranges::contains(terms, Term())) candidates.emplace_back();
    // One lag's evidence is cheap, but only all of them together tell.
    const Vector evidence =
        arx.fit
            .Evidence(Lagged(data, TermValues(plant, candidates, data),
                             arx.arranged.rows, 0, std::min(past, kLags) - 1))
            .rowwise()
            .sum()
            .reshaped(std::ssize(candidates), std::min(past, kLags))
            .rowwise()
            .maxCoeff();
    const Terms before = terms;
    double margin = -kIdentify.worthwhile_term;
    for (const int k : Slice(LargestFirst(evidence), 0,
                             std::min<Index>(kShortList, evidence.size()))) {
      if (evidence[k] > 1 &&
          replace_if_below(margin, Join(before, {candidates[k]})))
        margin = 0;
    }
    if (terms == before) break;
  }
  for (Index k = std::ssize(terms) - 1; k >= 0; --k) {
    Terms fewer = terms;
    fewer.erase(fewer.begin() + k);
    replace_if_below(kIdentify.worthwhile_term / 2, fewer);
  }
  return terms;
}

// Without noise a long past stands in for any smooth term, so a short one is
// tried first. Its terms are kept if they leave next to nothing unexplained.
Terms ChooseTerms(const Description& plant, std::span<const std::string> basis,
                  const Dataset& data, const Terms& terms, const Vector& floor,
                  uint64_t seed) {
  constexpr int kShort = 3;
  constexpr int kLong = 12;
  const int past = std::min(
      kLong,
      LongestPast(data, plant.n() + plant.p() + kIdentify.most_hidden_terms));
  if (past == 0) return terms;
  const int brief = std::min(past, kShort);
  Terms few =
      SearchTerms(plant, basis, data, terms, brief, {.paired = true}, seed);
  const Arx arx(plant, data, few, brief, {.paired = true});
  if (arx.PairsCancel(floor) || (arx.fit.noise().array() < floor.array()).all())
    return few;
  return SearchTerms(plant, basis, data, terms, past, {}, seed);
}

// Gives `predictor` the matrices of a regression on `past` steps.
std::optional<Predictor> Realise(const Description& plant, const Arx& arx,
                                 int past, const Vector& floor,
                                 Predictor predictor) {
  const Index linear = plant.n() + plant.p();
  const Index extra = std::ssize(predictor.terms);
  // The state is the row of regressors: two shift registers.
  const Index size = arx.columns.cols();
  const Index second = past * linear;
  predictor.a = Matrix::Zero(size, size);
  predictor.b = Matrix::Zero(size, linear + extra);
  for (Index k = 0; k < size; ++k) {
    const bool is_linear = k < second;
    const Index place = is_linear ? k : k - second;
    const Index width = is_linear ? linear : extra;
    if (place >= width) {
      predictor.a(k, k - width) = 1;
    } else {
      predictor.b(k, is_linear ? place : linear + place) = 1;
    }
  }
  predictor.c = arx.fit.coefficients();
  const Vector error = arx.fit.noise().cwiseMax(floor);
  predictor.innovation = predictor.contrast = error.cwiseAbs2().asDiagonal();
  predictor.initial = Gram(arx.columns) / arx.columns.rows();
  const Balancing balanced = Balance(
      predictor.initial,
      Gramian(predictor.a,
              Gram(error.cwiseInverse().asDiagonal() * predictor.c), past));
  if (balanced.size() == 0) return std::nullopt;
  return predictor.In(
      balanced.First(std::min(balanced.size(), MostHiddenStates(plant.n()))));
}

}  // namespace

bool PastMatters(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data) {
  const Matrix present = TermValues(
      plant, Join(dynamics.change.plain, dynamics.change.picked), data);
  const Matrix signals = present.leftCols(plant.n() + plant.p());
  const int past = LongestPast(data, signals.cols(), present.cols());
  const Matrix residuals = Residuals(plant, dynamics, data);
  if (past == 0 || !residuals.allFinite()) return false;
  const auto [rows, pairs] = Arrange(data, 2 * kIdentify.search_rows, past);
  const auto fit = [&](const Matrix& columns, const Matrix& targets) {
    return Regression(columns, Pick(targets, rows), pairs, present.cols());
  };
  // What is left of each output's levels, and of its contrasts.
  const auto left = [](const Regression& of) {
    return Eigen::ArrayXXd(Beside(of.noise(), of.misfit()));
  };
  const Matrix now = Pick(present, rows);
  const Regression with_past =
      fit(Beside(now, Lagged(data, signals, rows, 1, past)), residuals);
  const Eigen::ArrayXXd change =
      left(fit(Matrix::Ones(now.rows(), 1), Changes(data))) + 1e-300;
  const Eigen::ArrayXXd before = left(fit(now, residuals)) / change;
  const Eigen::ArrayXXd after = left(with_past) / change;
  // A poor fit's errors are smooth, and spoil the contrasts too. Errors that do
  // neither are noise, and any that the last few foretell come from a state.
  const Vector persistence = Persistence(data, residuals, rows);
  const Matrix errors = Pick(residuals, rows);
  const Matrix earlier = Lagged(data, residuals, rows, 1, std::min(past, 4));
  const Eigen::ArrayXd unforetold =
      ColumnRms(errors - earlier * LeastSquares(earlier, errors)).array() /
      ColumnRms(errors).array();
  const auto count = static_cast<double>(now.rows() - pairs);
  const auto columns = static_cast<double>(earlier.cols());
  const double by_chance =
      (columns + kIdentify.significant * (std::sqrt(2 * columns) + 2)) / count;
  for (int i = 0; i < plant.n(); ++i) {
    const bool noise = persistence[i] < kIdentify.smooth ||
                       before(i, 0) > kIdentify.significant * before(i, 1);
    if (noise && before(i, 0) > kIdentify.noticeable &&
        unforetold[i] < std::min(kIdentify.left_of_noise,
                                 std::sqrt(std::max(0.0, 1 - by_chance)))) {
      return true;
    }
    // A misfit makes about that share of the errors which persists, so the past
    // can't owe much more to it. Each lag is also the pick of many.
    const auto lags = static_cast<double>(
        (with_past.coefficients().row(i).tail(past * signals.cols()).array() !=
         0)
            .count());
    const double excused = std::max(0.0, persistence[i]) +
                           lags * std::pow(kIdentify.significant, 2) / count;
    const Eigen::Array<double, 1, 2> most_left(
        std::max(kIdentify.left_of_misfit, kIdentify.left_of_noise - excused),
        kIdentify.left_of_misfit);
    if (lags > 0 && (before.row(i) > kIdentify.noticeable &&
                     after.row(i) < most_left * before.row(i))
                        .any()) {
      return true;
    }
  }
  return false;
}

std::vector<bool> Driven(const Description& plant, const Dataset& data) {
  const int past = std::clamp(LongestPast(data, plant.n() + plant.p()), 1, 4);
  const std::vector<int> rows =
      WithoutJumps(data, Arrange(data, 2 * kIdentify.search_rows, past - 1))
          .rows;
  const Matrix signals = TermValues(plant, LinearTerms(plant), data);
  const Matrix changes = Pick(Changes(data), rows);
  std::vector<bool> driven;
  for (int i = 0; i < plant.n(); ++i) {
    const Matrix own = Lagged(data, signals.col(i), rows, 0, past - 1);
    const Regression fit(Beside(own, Lagged(data, signals, rows, 0, past - 1)),
                         changes.col(i), 0, past);
    driven.push_back(fit.coefficients().rightCols(past * signals.cols()).any());
  }
  return driven;
}

bool MovesCost(const Description& plant, const Dataset& data) {
  const std::vector<int> rows = Arrange(data, kIdentify.search_rows).rows;
  if (std::ssize(rows) < RowsForCrossTerms(plant.n() + 2 * plant.p()))
    return false;
  const Matrix actions = Deviations(data.actions, plant.trim);
  const Matrix z = Pick(Beside(Errors(plant, data.outputs), actions), rows);
  const Vector costs = Pick(data.costs, rows);
  const QuadraticCost plain = FitQuadraticCost(z, costs);
  // A cost of another shape leaves errors that the last action partly explains.
  return !plain.exact &&
         FitQuadraticCost(Beside(z, Lagged(data, actions, rows, 1, 1)), costs)
                 .residual < plain.residual / kIdentify.significant;
}

std::optional<Predictor> FitArx(const Description& plant,
                                std::span<const std::string> basis,
                                const Dataset& all, const Terms& terms,
                                const Vector& floor, uint64_t seed) {
  const Dataset latest = all.Latest(2 * kIdentify.search_rows);
  Predictor predictor;
  // Terms in the actions would stand in for the drive.
  Terms of_outputs = terms;
  std::erase_if(of_outputs,
                [&](const Term& term) { return !IsOfOutputs(plant, term); });
  const bool all_measured = Arx(plant, latest, of_outputs, 1, {.paired = true})
                                .ExplainsContrasts(latest, floor);
  if (!all_measured) {
    predictor.actuator.delay = FindDelay(plant, latest);
    FindDrives(plant, latest, of_outputs, predictor.actuator);
  }
  const Dataset data = predictor.actuator.Effective(plant, all);
  predictor.terms = ChooseTerms(
      plant, basis, data.Latest(2 * kIdentify.search_rows), terms, floor, seed);
  predictor.range = TrustedRange::Around(Beside(data.outputs, data.actions));
  const int past =
      LongestPast(data, plant.n() + plant.p() + std::ssize(predictor.terms));
  if (past == 0) return std::nullopt;
  Arx arx(plant, data, predictor.terms, past,
          {.paired = true, .with_jumps = true});
  predictor.pairs_cancel = all_measured || arx.PairsCancel(floor);
  if (!predictor.pairs_cancel)
    arx = Arx(plant, data, predictor.terms, past, {.with_jumps = true});

  return Realise(plant, arx, past, floor, std::move(predictor));
}

std::optional<Predictor> FitOutputsAsStates(const Description& plant,
                                            const Dataset& all,
                                            const Predictor& like,
                                            const Vector& floor) {
  const Dataset data = like.actuator.Effective(plant, all);
  const Arx arx(plant, data, like.terms, 1,
                {.paired = true, .with_jumps = true});
  if (!arx.ExplainsContrasts(data, floor)) return std::nullopt;
  return Realise(plant, arx, 1, floor, like);
}

}  // namespace nlq
