#include "client/diagnose/survey.h"

#include <algorithm>

#include "client/analyse/stability.h"
#include "client/learn/comparison.h"
#include "client/learn/probe.h"
#include "client/synthesise/on_basis.h"
#include "common/features.h"
#include "common/random.h"

namespace nlq {
namespace {

enum Stream : uint64_t { kProbe = 200, kExplore, kStarts };

constexpr int kLongestBurst = 20;

}  // namespace

Matrix Survey::Gains() const {
  return FromRows(policy.gains, plant.n() + std::ssize(policy.basis));
}

Matrix Survey::LinearLoop(const Matrix& gains) const {
  return fit.a - fit.b * gains.leftCols(plant.n());
}

Matrix Survey::NonlinearLoop(const Matrix& gains) const {
  return fit.c - fit.b * gains.rightCols(fit.c.cols());
}

double Survey::TangentRadius() const {
  return SpectralRadius(LinearLoop(Gains()) +
                        NonlinearLoop(Gains()) * smoothness.tangent);
}

Matrix Survey::Features(const Matrix& states) const {
  return FromRows(*EvaluateFeatures(plant, policy.basis, ToRows(states)),
                  plant.n() + std::ssize(policy.basis));
}

absl::StatusOr<Survey> SurveyPlant(EpisodeRunner& runner, const Policy& policy,
                                   const SurveyOptions& options) {
  const Description& plant = runner.description();
  Survey survey;
  survey.plant = plant;
  survey.policy =
      policy.basis.empty() ? OnBasis(policy, plant.basis, plant.n()) : policy;
  survey.seeds = EpisodeSeeds(options.seed, 0, options.episodes);
  survey.episodes.horizon = options.horizon;
  const std::vector<std::string>& basis = survey.policy.basis;
  NLQ_ASSIGN_OR_RETURN(survey.episodes.episodes,
                       runner.Run({.start = {survey.seeds, options.horizon},
                                   .basis = policy.basis,
                                   .gains = policy.gains,
                                   .record = true}));
  // A policy that holds the plant allows longer bursts, which show the states
  // that it passes through. One that doesn't would swamp the excitation.
  const bool holds =
      2 * CountEndedEarly(survey.episodes.episodes) <= options.episodes &&
      StaysBounded(plant, survey.episodes, options.horizon);
  NLQ_ASSIGN_OR_RETURN(
      Probe probe,
      ProbePlant(runner, basis, holds ? std::optional(policy) : std::nullopt,
                 DeriveSeed(options.seed, kProbe)));
  if (holds) {
    // Actions that only follow the states can't tell R from Q.
    probe.bursts.amplitude = probe.bursts.amplitude.cwiseMax(
        0.1 * ColumnRms(Deviations(probe.data.actions, plant.trim)));
    probe.bursts.length =
        std::max(probe.bursts.length, std::min(options.horizon, kLongestBurst));
  }
  // A plant that can't replay may be a rig, whose steps and resets are dear.
  const Index unknowns = plant.n() + plant.p() + std::ssize(basis);
  const Index samples = (plant.replayable ? 2000 : 200) + 8 * unknowns;
  NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts, samples,
                              DeriveSeed(options.seed, kExplore), probe.data));
  survey.data = std::move(probe.data);
  NLQ_ASSIGN_OR_RETURN(survey.fit, FitLinear(plant, basis, survey.data));
  survey.lqr = Regulate(survey.fit);
  if (const double growth = UnreachableGrowth(survey.fit); growth >= 1) {
    survey.lqr =
        Failure("no action reaches a mode of the fit that is multiplied by ",
                growth, " each step");
  }

  Matrix& starts = survey.data.starts;
  starts = Above(starts, StartsOf(survey.episodes));
  if (plant.replayable) {
    const std::vector<uint64_t> seeds = EpisodeSeeds(
        DeriveSeed(options.seed, kStarts), 0, static_cast<int>(samples));
    Experiment drawn;
    NLQ_ASSIGN_OR_RETURN(drawn.episodes, runner.Run({.start = {seeds},
                                                     .basis = policy.basis,
                                                     .gains = policy.gains,
                                                     .record = true}));
    starts = Above(starts, StartsOf(drawn));
  }
  survey.smoothness =
      MeasureSmoothness(plant, basis, Above(starts, survey.data.outputs));
  return survey;
}

}  // namespace nlq
