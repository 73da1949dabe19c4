#include "client/logs/refinement.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "client/logs/simulation_error.h"
#include "client/logs/thresholds.h"
#include "common/exact_text.h"
#include "common/lists.h"

namespace nlq {
namespace {

constexpr int kMostLags = 3;
constexpr int kIterations = 60;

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
    return std::ranges::contains(in_use, term);
  });
  return terms;
}

// For each output, `lags` equal lags in series that nothing drives yet.
Predictor Lags(const Description& plant, const Dataset& data, Index lags,
               double steps, bool from_rest) {
  const Index n = plant.n();
  const Terms terms = from_rest ? Terms() : Terms{Term()};
  const Vector scale = OutputScale(plant, data);
  const Matrix identity = Matrix::Identity(n * lags, n * lags);
  Predictor predictor{
      .a = (1 - 1 / steps) * identity,
      .b = Matrix::Zero(n * lags, n + plant.p() + std::ssize(terms)),
      .c = scale.asDiagonal() * identity.topRows(n),
      .terms = terms,
      .range = TrustedRange::Around(Beside(data.outputs, data.actions)),
      .initial = (from_rest ? 0.0 : 1.0) * identity};
  for (Index k = n; k < n * lags; ++k) predictor.a(k - n, k) = 1 / steps;
  predictor.innovation = predictor.contrast = scale.cwiseAbs2().asDiagonal();
  return predictor;
}

// From the time constant that starts best.
FreeRunTrial FitLags(const SimulationFit& fit, const Description& plant,
                     const Dataset& data, Index lags, bool from_rest) {
  FreeRunTrial best;
  for (const double steps : {2, 6, 20, 60, 200}) {
    FreeRunTrial trial =
        fit.Descend(fit.Start(Lags(plant, data, lags, steps, from_rest)), 3);
    if (trial.squares < best.squares) best = std::move(trial);
  }
  return fit.Descend(best, kIterations);
}

bool Settles(const Predictor& linear, Index steps) {
  return linear.order() > 0 &&
         SpectralRadius(linear.a +
                        linear.b.leftCols(linear.c.rows()) * linear.c) <
             1 - 1 / static_cast<double>(steps);
}

FreeRunTrial AddTermsThatPay(const SimulationFit& fit, const Description& plant,
                             const Dataset& data, FreeRunTrial trial) {
  for (int added = 0; added < kLogs.refined_terms; ++added) {
    const FreeRunTrial wider =
        fit.Widen(trial, Candidates(plant, data, trial.predictor.terms));
    if (!fit.Beats(wider, trial, trial.predictor.order())) break;
    trial = fit.Descend(wider, kIterations);
  }
  return trial;
}

}  // namespace

Predictor Refine(const Description& plant, const Dataset& data,
                 const Predictor& predictor) {
  const SimulationFit fit(plant, data, predictor.actuator);
  if (!fit.has_data()) return predictor;
  const FreeRunTrial given = fit.Start(predictor);
  if (!std::isfinite(given.squares) ||
      given.parameters() > kLogs.refined_parameters)
    return predictor;
  std::vector<FreeRunTrial> starts;
  for (Index lags = 1;
       lags <= kMostLags && lags * plant.n() <= predictor.order(); ++lags) {
    starts.push_back(FitLags(fit, plant, data, lags, /*from_rest=*/false));
    starts.back().predictor.actuator = predictor.actuator;
  }
  starts.push_back(fit.Descend(given, kIterations));
  FreeRunTrial best;
  for (const FreeRunTrial& start : starts) {
    if (start.squares > kLogs.hopeless_start * given.squares) continue;
    FreeRunTrial trial = AddTermsThatPay(fit, plant, data, start);
    if (fit.Beats(trial, best, trial.parameters() - best.parameters()))
      best = std::move(trial);
  }
  if (!std::isfinite(best.squares) || fit.Beats(given, best, 0))
    return predictor;
  Predictor unchanged = predictor;
  const bool predicts_better = RetuneFilter(plant, data, best.predictor) <
                               RetuneFilter(plant, data, unchanged);
  return predicts_better || fit.Beats(best, given, best.predictor.order())
             ? best.predictor
             : predictor;
}

std::optional<Predictor> FitStepResponse(const Description& plant,
                                         const Dataset& data, bool from_rest) {
  const SimulationFit prompt(plant, data, {});
  if (!prompt.has_data()) return std::nullopt;
  FreeRunTrial best;
  for (Index lags = 1; lags <= kMostLags; ++lags) {
    const FreeRunTrial undelayed =
        FitLags(prompt, plant, data, lags, from_rest);
    FreeRunTrial late = undelayed;
    for (int stride = 32; stride > 0;) {
      const int before = late.predictor.actuator.delay;
      for (const int delay : {before + stride, before - stride}) {
        if (delay <= 0 || delay > kLogs.longest_step_delay) continue;
        FreeRunTrial trial = late;
        trial.predictor.actuator.delay = delay;
        const SimulationFit fit(plant, data, trial.predictor.actuator);
        trial = fit.Descend(fit.Start(trial.predictor), kIterations / 4);
        if (trial.squares < late.squares) late = std::move(trial);
      }
      if (late.predictor.actuator.delay == before) stride /= 2;
    }
    const FreeRunTrial& trial =
        prompt.Beats(late, undelayed, 1) ? late : undelayed;
    // A further mode that is slower than the log only follows a drift.
    if (Settles(best.predictor, data.rows()) &&
        !Settles(trial.predictor, data.rows()))
      continue;
    if (prompt.Beats(trial, best, 2 * plant.n())) best = trial;
  }
  if (!std::isfinite(best.squares)) return std::nullopt;
  RetuneFilter(plant, data, best.predictor);
  return best.predictor;
}

}  // namespace nlq
