#include "client/learn/correction.h"

#include <algorithm>
#include <cmath>

#include "client/learn/thresholds.h"
#include "client/synthesise/descend.h"
#include "common/random.h"

namespace nlq {
namespace {

enum CorrectionStream : uint64_t { kGradient, kStep };

constexpr const char* kAgrees = "the plant's gradient agrees with the model's";

Index PairsUntil(int64_t steps, const EpisodeRunner& runner,
                 const Landscape& landscape) {
  constexpr Index kMaxDirectionNumbers = 8'000'000;
  return std::min((steps - runner.steps()) / (2 * (landscape.horizon() + 1)),
                  kMaxDirectionNumbers / landscape.dimension());
}

// Tries the step on the plant, and takes it unless it proves worse there.
absl::StatusOr<bool> TryStep(EpisodeRunner& runner, const Landscape& landscape,
                             const Descent& descent, Index pairs, uint64_t seed,
                             Correction& correction) {
  NLQ_ASSIGN_OR_RETURN(
      const Discrepancy found,
      MeasureDiscrepancy(
          runner, landscape, descent.theta.transpose().replicate(pairs, 1),
          correction.theta.transpose().replicate(pairs, 1), {}, seed));
  const auto [gain, error, no_worse] =
      JudgeStep(found, descent.gain + correction.known.along_path.mean.dot(
                                          descent.theta - correction.theta));
  const Design& design = landscape.design();
  const bool accepted =
      no_worse && (design.StaysUp(landscape.At(descent.theta)) ||
                   !design.StaysUp(landscape.At(correction.theta)));
  const bool short_of_promise = !accepted || gain + error < descent.gain / 3;
  correction.damping =
      short_of_promise ? 3 * correction.damping + 1 : correction.damping / 3;
  correction.rejections = accepted ? 0 : correction.rejections + 1;
  if (!accepted) return false;
  correction.theta = descent.theta;
  if (std::min(gain - error, descent.gain) >
      kLearn.large_gain * design.tolerance) {
    correction.last_gain = runner.steps();
  }
  return true;
}

}  // namespace

Correction Correction::From(const Design& design, const Policy& policy,
                            const Objective& objective) {
  const Vector zero =
      Vector::Zero(Landscape(design, policy, objective).dimension());
  return {.anchor = policy,
          .theta = zero,
          .known = {{zero}, {zero}},
          .pairs = design.model->exact      ? 1
                   : design.model->accurate ? kLearn.fewest_pairs
                                            : 4 * kLearn.usual_pairs};
}

absl::StatusOr<CorrectionRound> Correct(EpisodeRunner& runner,
                                        const Landscape& landscape,
                                        StepLimits limits, uint64_t seed,
                                        Correction& correction) {
  if (landscape.dimension() == 0) {
    return CorrectionRound{
        .stop = "on the fitted model, nearly every episode runs away"};
  }
  const auto affordable = [&] {
    return PairsUntil(limits.budget, runner, landscape);
  };
  // A run that has just found a large gain is worth as much again, and more.
  const auto worthwhile = [&] {
    return PairsUntil(std::max(limits.patience, 3 * correction.last_gain),
                      runner, landscape);
  };
  if (affordable() < std::min(correction.pairs, kLearn.fewest_pairs)) {
    return absl::OutOfRangeError("no room for another gradient");
  }
  const Index pairs =
      std::min({correction.pairs, affordable(),
                std::max(worthwhile() * 3 / 4, kLearn.fewest_pairs)});
  NLQ_ASSIGN_OR_RETURN(const GradientError error,
                       MeasureGradientError(runner, landscape, correction.theta,
                                            correction.known, pairs,
                                            DeriveSeed(seed, kGradient)));
  const Discrepancy& found = error.discrepancy;
  CorrectionRound round{.resolution = error.resolution,
                        .time_limit = found.time_limit};
  if (found.cost.count() > 1) round.cost = found.cost.estimate();
  if (found.time_limit) return round;
  const double tolerance = landscape.design().tolerance;
  if (pairs == 1) {
    // It can only confirm a model that has been exact on all the data.
    round.exact = round.resolution <= tolerance / 4;
    if (round.exact) round.stop = kAgrees;
    correction.pairs = kLearn.fewest_pairs;
    return round;
  }
  ++correction.rounds;
  if (2 * std::ssize(found.whole) < pairs) {
    return CorrectionRound{
        .stop = "too few episodes run their course to measure a gradient"};
  }

  correction.known.along_path.Update(error.along_path);
  correction.known.of_path.Update(error.of_path);
  Descent descent;
  if (correction.known.Sum().squaredNorm() > tolerance / 10) {
    descent = Descend(landscape, {tolerance, correction.theta,
                                  correction.known.Sum(), correction.damping});
  }
  const bool fresh_evidence =
      error.along_path.significant || error.of_path.significant;
  const Index trial_pairs =
      std::min({std::max(pairs / 4, kLearn.usual_pairs), affordable(),
                std::max(worthwhile(), kLearn.fewest_pairs)});
  if (descent.gain >= tolerance / 4 && trial_pairs >= kLearn.fewest_pairs &&
      (fresh_evidence || worthwhile() >= pairs)) {
    round.tried = landscape.At(descent.theta);
    NLQ_ASSIGN_OR_RETURN(round.accepted,
                         TryStep(runner, landscape, descent, trial_pairs,
                                 DeriveSeed(seed, kStep), correction));
    round.resolution = INFINITY;
    // The next, smaller gain has to stand out from the noise too.
    if (error.along_path.noise > descent.gain) correction.pairs *= 2;
    if (correction.rounds >= 30 || correction.rejections >= 5 ||
        worthwhile() < 2 * kLearn.fewest_pairs) {
      round.stop = "steps along the plant's gradient no longer lower its cost";
    }
    return round;
  }
  // Damping hides how much the corrected model has left to gain.
  round.resolution += descent.gain * (1 + correction.damping);
  correction.pairs = std::min(4 * pairs, worthwhile());
  if (round.resolution <= tolerance / 4) {
    round.stop = kAgrees;
  } else if (correction.pairs < pairs) {
    round.stop =
        "the plant's gradient shows no gain that stands out from its noise";
  }
  return round;
}

}  // namespace nlq
