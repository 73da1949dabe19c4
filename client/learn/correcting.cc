#include "client/learn/correcting.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/learn/comparison.h"
#include "client/on_basis.h"
#include "client/synthesise/descend.h"
#include "client/synthesise/stability.h"
#include "common/random.h"

namespace nlq {
namespace {

enum Use : uint64_t { kGradient = 20, kAgainstStart, kStep };

// The first gradient takes about this many steps, within these pairs.
constexpr Index kFirstSteps = 10'000;
constexpr Index kFewestPairs = 12;
constexpr Index kMostFirstPairs = 64;
constexpr Index kMaxDirectionNumbers = 8'000'000;
// Looking for a gain that hasn't shown itself is worth this many steps at the
// default tolerance, or this many times those that found the last one.
constexpr double kPatience = 70'000;
constexpr double kPatienceFactor = 5;
// It is worth more while the unseen gain might be this many tolerances.
constexpr double kAlarming = 4;
constexpr double kAlarmedPatience = 2e6;
constexpr double kMostSteps = 1e12;
constexpr double kUninformative = 0.05;  // A resolution not worth having.
constexpr int kMaxRounds = 30;
constexpr int kMaxRejections = 5;

Landscape LandscapeOf(const Iteration& run, const Policy& anchor) {
  return {*run.model,
          anchor,
          {run.progress.horizon, run.ModelSeed(), run.state.terminal_share}};
}

Index PairsFor(const Iteration& run, int64_t steps) {
  return steps / (2 * (run.progress.horizon + 1));
}

std::string Percent(double share) {
  return absl::StrFormat("%.2g%%", 100 * share);
}

// Whether the plant prefers the start to the policy that a wrong model led to.
absl::StatusOr<bool> StartIsBetter(const Iteration& run) {
  const Progress& progress = run.progress;
  const Index pairs =
      std::min(2 * kFewestPairs, PairsFor(run, run.Spendable()));
  if (progress.best == progress.start || pairs < 2) return false;
  const std::vector<uint64_t> seeds =
      EpisodeSeeds(run.Seed(kAgainstStart), 0, static_cast<int>(pairs));
  NLQ_ASSIGN_OR_RETURN(const RolloutResult best,
                       RunPolicy(run.runner, *progress.best, seeds,
                                 progress.horizon, /*record=*/true));
  NLQ_ASSIGN_OR_RETURN(const RolloutResult start,
                       RunPolicy(run.runner, *progress.start, seeds,
                                 progress.horizon, /*record=*/true));
  return Compare(best, start, progress.horizon).Evidence() > 2;
}

// Tries the step on the plant, and takes it unless it proves worse there.
absl::Status TryStep(const Iteration& run, const Landscape& landscape,
                     const Descent& descent) {
  Correction& correction = *run.state.correction;
  const Index pairs = std::min(std::max(correction.pairs / 4, kFewestPairs),
                               PairsFor(run, run.Spendable()));
  run.progress.iterate = landscape.At(descent.theta);
  if (pairs < 2) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(
      const Discrepancy found,
      MeasureDiscrepancy(run.runner, landscape,
                         descent.theta.transpose().replicate(pairs, 1),
                         correction.theta.transpose().replicate(pairs, 1), {},
                         run.Seed(kStep)));
  const auto [gain, error, holds] =
      JudgeStep(found, descent.gain + correction.tilt.slope.mean.dot(
                                          descent.theta - correction.theta));
  const auto settles = [&](const Vector& theta) {
    return Settles(*run.model, landscape.At(theta),
                   {landscape.horizon(), run.ModelSeed()});
  };
  const bool unsettles = !settles(descent.theta) && settles(correction.theta);
  const bool accepted = holds && !unsettles;
  const bool short_of_promise = !accepted || gain + error < descent.gain / 3;
  correction.damping =
      short_of_promise ? 3 * correction.damping + 1 : correction.damping / 3;
  correction.rejections = accepted ? 0 : correction.rejections + 1;
  if (!accepted) return absl::OkStatus();
  if (!correction.theta.any()) {
    run.progress.notes.push_back(absl::StrCat(
        "the plant's own slopes corrected the policy of the fit alone, at ",
        correction.began, " plant steps"));
  }
  correction.theta = descent.theta;
  run.progress.best = run.progress.iterate;
  if (std::min(gain - error, descent.gain) > run.options.tolerance) {
    run.state.last_progress = run.runner.steps();
  }
  return absl::OkStatus();
}

// The most pairs that the next gradient is worth.
Index WorthwhilePairs(const Iteration& run, const GradientError& error) {
  double steps = std::max(kPatience * run.Thoroughness(),
                          (run.model->plant.replayable ? kPatienceFactor : 2) *
                              static_cast<double>(run.state.last_progress));
  if (run.model->NoiseIsNoObstacle() &&
      error.resolution > kAlarming * run.options.tolerance) {
    steps = std::max(steps, kAlarmedPatience * run.Thoroughness());
  }
  const auto bounded = static_cast<int64_t>(std::min(steps, kMostSteps));
  return std::min(PairsFor(run, bounded - run.runner.steps()),
                  kMaxDirectionNumbers / run.state.correction->theta.size());
}

// No gain has shown itself: look harder, or stop.
void LookHarderOrStop(const Iteration& run, const GradientError& error) {
  Index& pairs = run.state.correction->pairs;
  const double tolerance = run.options.tolerance;
  if (error.resolution <= tolerance) {
    run.progress.stop =
        Stop{.reason = absl::StrCat(
                 "converged: the plant's own slopes leave less than ",
                 Percent(tolerance), " to gain")};
    return;
  }
  const double growth = std::clamp(1.3 * error.pairs_for_unit_resolution /
                                       tolerance / static_cast<double>(pairs),
                                   2.0, 8.0);
  const Index most = WorthwhilePairs(run, error);
  const Index next =
      std::min(static_cast<Index>(growth * static_cast<double>(pairs)), most);
  const bool could_tell = error.pairs_for_unit_resolution <
                          kUninformative * static_cast<double>(most);
  if (2 * next >= 3 * pairs && could_tell) {
    pairs = next;
    return;
  }
  run.progress.stop = Stop{
      .reason = absl::StrCat(
          "converged on the fitted model: the plant's own slopes show no "
          "gain, ",
          error.resolution < kUninformative
              ? "though they could miss one below " + Percent(error.resolution)
              : "though they are too noisy to show a small one",
          " (a smaller --tolerance looks harder)")};
}

// Whether the episodes are so far from the model's that it may have misled.
bool ModelMisleads(const Discrepancy& found) {
  const auto [excess, error] = found.excess.estimate();
  return found.lost_first + found.lost_second > 0 ||
         std::abs(excess) > 0.05 + error;
}

// The first gradient also tests the model. Returns whether the stage goes on.
absl::StatusOr<bool> CheckModel(const Iteration& run,
                                const GradientError& error) {
  GuidedState& state = run.state;
  if (!state.remodelled && run.model->NoiseIsNoObstacle() &&
      error.resolution > run.options.tolerance) {
    // A better model is much cheaper than averaging out this one's errors.
    state.remodelled = true;
    state.correction.reset();
    return false;
  }
  if (!ModelMisleads(error.discrepancy)) return true;
  NLQ_ASSIGN_OR_RETURN(const bool go_back, StartIsBetter(run));
  if (!go_back) return true;
  BeginCorrecting(run, OnBasis(*run.progress.start, run.progress.best->basis,
                               run.model->plant.n()));
  state.correction->rounds = 1;
  state.correction->damping = 1;
  return false;
}

void ShortenHorizon(const Iteration& run, int horizon) {
  run.state.time_limit = run.progress.horizon = horizon;
  run.state.correction.reset();
}

// Steps if the tilted model shows a gain.
absl::Status Correct(const Iteration& run, const Landscape& landscape,
                     const GradientError& error) {
  Correction& correction = *run.state.correction;
  correction.tilt.slope.Update(error.slope);
  correction.tilt.path.Update(error.path);
  const double tolerance = run.options.tolerance;
  Descent descent;
  if (correction.tilt.Sum().squaredNorm() > tolerance / 10 ||
      correction.damping > 0) {
    descent = Descend(landscape, {.from = correction.theta,
                                  .tilt = correction.tilt.Sum(),
                                  .damping = correction.damping,
                                  .tolerance = tolerance});
  }
  const bool fresh_evidence = error.slope.significant || error.path.significant;
  if (descent.gain < tolerance / 4 ||
      (!fresh_evidence && WorthwhilePairs(run, error) < correction.pairs)) {
    LookHarderOrStop(run, error);
    return absl::OkStatus();
  }
  NLQ_RETURN_IF_ERROR(TryStep(run, landscape, descent));
  // The next, smaller gain has to stand out from the noise too.
  if (error.slope.noise > descent.gain) {
    correction.pairs =
        std::max(correction.pairs,
                 std::min(2 * correction.pairs, WorthwhilePairs(run, error)));
  }
  if (correction.rounds >= kMaxRounds ||
      correction.rejections >= kMaxRejections) {
    run.progress.stop = Stop{
        .reason =
            "stalled: steps along the plant's slopes no longer lower its cost"};
  }
  return absl::OkStatus();
}

}  // namespace

void BeginCorrecting(const Iteration& run, const Policy& policy) {
  const Vector zero = Vector::Zero(LandscapeOf(run, policy).dimension());
  run.progress.iterate = run.progress.best = policy;
  run.state.correction =
      Correction{.anchor = policy,
                 .theta = zero,
                 .tilt = {{zero}, {zero}},
                 .pairs = std::clamp(PairsFor(run, kFirstSteps),
                                     std::clamp(PairsFor(run, 3 * kFirstSteps),
                                                kFewestPairs / 2, kFewestPairs),
                                     kMostFirstPairs),
                 .began = run.runner.steps()};
}

absl::Status ContinueCorrecting(const Iteration& run) {
  Progress& progress = run.progress;
  Correction& correction = *run.state.correction;
  if (correction.theta.size() == 0) {
    progress.stop = Stop{.reason =
                             "on the fitted model, episodes either stay at the "
                             "setpoint or run away"};
    return absl::OkStatus();
  }
  const Landscape landscape = LandscapeOf(run, correction.anchor);
  const Index pairs =
      std::min(correction.pairs, PairsFor(run, run.Spendable()));
  if (pairs < kFewestPairs / 2) {
    return absl::OutOfRangeError("no room for another gradient");
  }
  NLQ_ASSIGN_OR_RETURN(
      const GradientError error,
      MeasureGradientError(run.runner, landscape, correction.theta,
                           correction.tilt, pairs, run.Seed(kGradient)));
  const Discrepancy& found = error.discrepancy;
  if (found.time_limit) {
    ShortenHorizon(run, *found.time_limit);
    return absl::OkStatus();
  }
  if (found.cost.count() > 1) progress.cost = found.cost.estimate();
  if (correction.rounds++ == 0) {
    NLQ_ASSIGN_OR_RETURN(const bool go_on, CheckModel(run, error));
    if (!go_on) return absl::OkStatus();
  }
  if (2 * std::ssize(found.whole) < pairs) {
    progress.stop = Stop{
        .reason = "too few episodes run their course to measure a gradient"};
    return absl::OkStatus();
  }
  // Slopes can refine a policy, but not find one of another kind.
  const Settling& settling = found.settling;
  if (2 * (settling.settled + settling.undecided) < settling.episodes &&
      error.resolution > kUninformative) {
    progress.stop = Stop{.reason = "the plant's slopes show no way forward"};
    return absl::OkStatus();
  }
  return Correct(run, landscape, error);
}

}  // namespace nlq
