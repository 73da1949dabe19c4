#include "client/identify/arx.h"

#include <algorithm>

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

// The next outputs on `past` steps of the linear signals, then of `terms`.
struct Arx {
  Arx(const Description& plant, const Dataset& data, const Terms& terms,
      int past, Index max_rows)
      : arranged(Arrange(data, max_rows, past - 1)),
        linear(Lagged(data, TermValues(plant, LinearTerms(plant), data),
                      arranged.rows, 0, past - 1)),
        columns(Beside(linear, Lagged(data, TermValues(plant, terms, data),
                                      arranged.rows, 0, past - 1))),
        fit(columns, Deviations(Pick(data.next, arranged.rows), plant.setpoint),
            arranged.pairs, linear.cols()) {}

  Arrangement arranged;
  Matrix linear, columns;
  Regression fit;
};

// Adds the terms that explain most, one at a time, and drops those that the
// others have made idle.
Terms SearchTerms(const Description& plant, std::span<const std::string> basis,
                  const Dataset& data, Terms terms, uint64_t seed) {
  constexpr Index kCandidates = 120;
  constexpr int kLags = 6;
  const Matrix points = Beside(data.outputs, Applied(plant, data.actions));
  for (Index round = 0; round < kIdentify.most_hidden_terms; ++round) {
    const Index count = std::ssize(terms);
    const int past =
        std::min(2 * kLags, LongestPast(data, 2 * (points.cols() + count + 1)));
    if (past == 0) break;
    const Arx arx(plant, data, terms, past, kIdentify.search_rows);
    const Matrix used = arx.fit.coefficients().rightCols(past * count);
    for (Index k = count - 1; k >= 0; --k) {
      if (!used(Eigen::indexing::all, Eigen::seqN(k, past, count)).any()) {
        terms.erase(terms.begin() + k);
      }
    }
    if (std::ssize(terms) == kIdentify.most_hidden_terms) break;
    Terms candidates =
        CandidateTerms(plant, basis, points, Join(LinearTerms(plant), terms),
                       kCandidates, DeriveSeed(seed, round));
    if (std::ranges::count(terms, Term()) == 0) candidates.emplace_back();
    const Matrix evidence = arx.fit.Evidence(
        Lagged(data, TermValues(plant, candidates, data), arx.arranged.rows, 0,
               std::min(past, kLags) - 1));
    Index best = 0;
    if (evidence.rowwise().maxCoeff().maxCoeff(&best) <
        std::max(2.0, arx.fit.EvidenceOfShare(kIdentify.worthwhile_term))) {
      break;
    }
    terms.push_back(candidates[best % std::ssize(candidates)]);
  }
  return terms;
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
  // What is left of each output's levels, and of its contrasts.
  const auto left = [&](const Matrix& columns, const Matrix& targets) {
    const Regression fit(columns, Pick(targets, rows), pairs, present.cols());
    return Eigen::ArrayXXd(Beside(fit.noise(), fit.misfit()));
  };
  const Matrix now = Pick(present, rows);
  const Eigen::ArrayXXd change =
      left(Matrix::Ones(now.rows(), 1), Changes(data)) + 1e-300;
  const Eigen::ArrayXXd before = left(now, residuals) / change;
  const Eigen::ArrayXXd after =
      left(Beside(now, Lagged(data, signals, rows, 1, past)), residuals) /
      change;
  for (int i = 0; i < plant.n(); ++i) {
    // A poor fit spoils the contrasts too, and noise that a seed replays
    // doesn't.
    const bool noise = before(i, 0) > kIdentify.significant * before(i, 1);
    const double bar =
        noise ? kIdentify.left_of_noise : kIdentify.left_of_misfit;
    if ((before.row(i) > kIdentify.noticeable &&
         after.row(i) < bar * before.row(i))
            .any()) {
      return true;
    }
  }
  return false;
}

std::optional<Predictor> FitArx(const Description& plant,
                                std::span<const std::string> basis,
                                const Dataset& data, Terms terms,
                                const Vector& floor, uint64_t seed) {
  Predictor predictor{
      .terms = SearchTerms(plant, basis, data, std::move(terms), seed),
      .range = TrustedRange::Around(
          Beside(data.outputs, Applied(plant, data.actions)))};
  const Index linear = plant.n() + plant.p();
  const Index extra = std::ssize(predictor.terms);
  const int past = LongestPast(data, linear + extra);
  if (past == 0) return std::nullopt;
  const Arx arx(plant, data, predictor.terms, past, 6 * kIdentify.search_rows);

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
      balanced.First(std::min(balanced.size(), kIdentify.most_hidden_states)));
}

}  // namespace nlq
