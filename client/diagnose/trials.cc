#include "client/diagnose/trials.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/stability.h"
#include "client/math/statistics.h"
#include "client/run/summary.h"

namespace nlq {
namespace {

// A probe should add this share to the cost: too little to leave the quadratic
// bowl, and enough to stand above float32's rounding.
constexpr double kRise = 1e-3;
constexpr double kDistances[] = {1, 1.5, 2, 3, 5, 10};

// S = E sum_t psi psi'. Its first term comes from all the starts that were
// seen, or with many features it would be singular for want of episodes.
Matrix FeatureMoments(const Survey& survey) {
  const Matrix& starts = survey.data.starts;
  const RolloutResult& episodes = survey.episodes.episodes;
  Matrix moments = Gram(survey.Features(starts)) / starts.rows();
  for (int e = 0; e < episodes.episodes(); ++e) {
    if (!RanFullTime(episodes.endings[e]) || episodes.steps[e] < 2) continue;
    const Matrix later =
        survey.episodes.Outputs(e).middleRows(1, episodes.steps[e] - 1);
    moments += Gram(survey.Features(later)) / episodes.episodes();
  }
  return moments;
}

// The second difference of the cost for gains moved by `move` either way, on
// the seeds whose three episodes are whole.
absl::StatusOr<RunningMean> SecondDifference(EpisodeRunner& runner,
                                             const Survey& survey,
                                             const Matrix& move) {
  RolloutResult sides[2];
  for (const int side : {0, 1}) {
    const std::vector<double> gains =
        ToRows(survey.Gains() + (side == 0 ? 1.0 : -1.0) * move);
    NLQ_ASSIGN_OR_RETURN(sides[side],
                         runner.Run({{survey.seeds, survey.episodes.horizon},
                                     survey.policy.basis,
                                     gains}));
  }
  const RolloutResult& centre = survey.episodes.episodes;
  RunningMean curvature;
  for (int e = 0; e < centre.episodes(); ++e) {
    if (!RanFullTime(std::max(
            {centre.endings[e], sides[0].endings[e], sides[1].endings[e]}))) {
      continue;
    }
    curvature.Add(
        (sides[0].costs[e] + sides[1].costs[e] - 2 * centre.costs[e]) /
        move.squaredNorm());
  }
  return curvature;
}

// How far from the setpoint each state still counts as home: a little beyond
// the starts, and beyond where a typical episode goes.
Vector HomeExtent(const Description& plant, const Experiment& experiment) {
  const int episodes = experiment.episodes.episodes();
  Matrix peaks(episodes, plant.n());
  for (int e = 0; e < episodes; ++e) {
    const Matrix path = Deviations(experiment.Outputs(e), plant.setpoint);
    peaks.row(e) = (path.array().isFinite())
                       .select(path.cwiseAbs(), 0)
                       .colwise()
                       .maxCoeff();
  }
  for (auto column : peaks.colwise()) std::sort(column.begin(), column.end());
  const Matrix starts = Deviations(StartsOf(experiment), plant.setpoint);
  return Above(1.5 * starts.cwiseAbs(), 3 * peaks.row((episodes - 1) / 2))
      .colwise()
      .maxCoeff();
}

// Of the episodes, those that end at home, and not at another equilibrium such
// as a pendulum's after a full turn.
double SettledShare(const Description& plant, const Experiment& experiment,
                    const Vector& home) {
  const RolloutResult& result = experiment.episodes;
  double settled = 0;
  for (int e = 0; e < result.episodes(); ++e) {
    const Vector end =
        Deviations(experiment.Outputs(e).bottomRows(1), plant.setpoint)
            .transpose();
    if (RanFullTime(result.endings[e]) &&
        (end.cwiseAbs().array() <= home.array()).all())
      ++settled;
  }
  return StaysBounded(plant, experiment, experiment.horizon) ||
                 settled < result.episodes()
             ? settled / result.episodes()
             : 0;
}

}  // namespace

absl::StatusOr<Finding> MeasureCurvature(EpisodeRunner& runner,
                                         const Survey& survey,
                                         const PaperConstants& constants) {
  Finding finding{.key = "curvature",
                  .title = "Curvature of the cost at the policy",
                  .verdict = Judgement::kUnclear};
  if (!survey.plant.replayable) {
    finding.Say("Not measured: it takes a plant whose seeds replay.");
    return finding;
  }
  // The cost of a move M is about tr(M' H M S): see Lemma A.3.
  const Index p = survey.plant.p();
  const RolloutResult& episodes = survey.episodes.episodes;
  const Matrix moments = FeatureMoments(survey);
  double cost = 0;
  for (int e = 0; e < episodes.episodes(); ++e) {
    if (!RanFullTime(episodes.endings[e])) continue;
    cost += std::abs(episodes.costs[e]) / episodes.episodes();
  }
  const Spectrum s = SymmetricSpectrum(moments);
  const Spectrum h = SymmetricSpectrum(
      survey.lqr.ok() ? survey.lqr->curvature : Matrix::Identity(p, p));
  const double steepest = h.values.maxCoeff() * s.values.maxCoeff();
  Estimate found[2];
  for (const int end : {0, 1}) {
    const Index i = end * (p - 1);
    const Index j = end * (moments.cols() - 1);
    const double size = std::sqrt(
        kRise * cost / std::max(h.values[i] * s.values[j], 1e-14 * steepest));
    RunningMean curvature;
    if (std::isnormal(size)) {
      NLQ_ASSIGN_OR_RETURN(curvature,
                           SecondDifference(runner, survey,
                                            size * h.vectors.col(i) *
                                                s.vectors.col(j).transpose()));
    }
    if (2 * curvature.count() <= episodes.episodes()) {
      finding.Say("Not measured: most episodes end early or never move.");
      return finding;
    }
    found[end] = curvature.estimate();
  }
  finding.verdict = Judgement::kMeasured;
  finding.Say(
      "On the plant it is %s along the direction that should be flattest, and "
      "%s along the steepest.",
      WithError(found[0]), WithError(found[1]));
  if (survey.lqr.ok() && constants.mu() > 0) {
    finding.Say("The theorem's range is μ = %.3g to h = %.2g.", constants.mu(),
                ProvedBounds(constants).h);
  }
  if (std::ranges::any_of(found, [&](const Estimate& each) {
        return each.mean + 3 * each.standard_error < -1e-9 * steepest;
      })) {
    finding.Say("So the cost is not convex here.");
  }
  finding.values = {{"flattest", found[0].mean},
                    {"flattest_standard_error", found[0].standard_error},
                    {"steepest", found[1].mean},
                    {"steepest_standard_error", found[1].standard_error}};
  return finding;
}

absl::StatusOr<Finding> MoveOutward(EpisodeRunner& runner,
                                    const Survey& survey) {
  const Description& plant = survey.plant;
  Finding finding{.key = "outward",
                  .title = "Settling as the start moves outward",
                  .verdict = Judgement::kUnclear};
  if (!plant.accepts_starts) {
    finding.Say("Not measured: the plant doesn't accept chosen starts.");
    return finding;
  }
  const Matrix& drawn = survey.data.starts;
  const Index count = std::min(drawn.rows(), std::ssize(survey.seeds));
  const Matrix starts = Deviations(drawn.bottomRows(count), plant.setpoint);
  // Coming back from further out takes longer.
  const double radius = std::min(1.0, survey.TangentRadius());
  const int horizon =
      std::clamp(2 * SettlingSteps(radius), survey.episodes.horizon,
                 4 * survey.episodes.horizon);
  // The share of its start that even a linear loop has left by then.
  const double left = radius < 1 ? std::pow(radius, horizon) : 0;
  std::vector<double> distances;
  std::vector<double> shares;
  std::vector<std::string> words;
  Vector home;
  for (const double distance : kDistances) {
    const std::vector<double> chosen = ToRows(
        (distance * starts).rowwise() + ToVector(plant.setpoint).transpose());
    Experiment experiment{.horizon = horizon};
    NLQ_ASSIGN_OR_RETURN(
        experiment.episodes,
        runner.Run(
            {.start = {std::span(survey.seeds).first(count), horizon, chosen},
             .basis = survey.policy.basis,
             .gains = survey.policy.gains,
             .record = true}));
    if (distances.empty()) home = HomeExtent(plant, experiment);
    distances.push_back(distance);
    shares.push_back(
        SettledShare(plant, experiment, home * std::max(1.0, distance * left)));
    words.push_back(
        absl::StrFormat("%.0f%% at %g×", 100 * shares.back(), distance));
    // A plant that can't replay may be a rig, so it is not pushed past a loss.
    if (shares.back() == 0 || (!plant.replayable && shares.back() < 1)) break;
  }
  finding.verdict = Judgement::kMeasured;
  finding.Say(
      "Of %d episodes of %d steps, from the plant's own starts scaled "
      "about the setpoint, these settle: %s.",
      count, horizon, absl::StrJoin(words, ", "));
  finding.values = {{"distances", distances}, {"settled_shares", shares}};
  return finding;
}

}  // namespace nlq
