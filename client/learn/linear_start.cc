#include "client/learn/linear_start.h"

#include <algorithm>

#include "client/analyse/settling.h"
#include "client/identify/dynamics.h"
#include "client/learn/comparison.h"
#include "client/learn/excitation.h"
#include "client/learn/first_gain.h"
#include "common/random.h"

namespace nlq {
namespace {

enum Stream : uint64_t { kProbe = 100, kRefine, kCheck, kNear };

// Noise is averaged until the gain moves by less than this share of itself, or
// there are this many rows.
constexpr double kSteadyGain = 0.02;
constexpr Index kEnoughRows = 20'000;
constexpr int kCheckEpisodes = 16;
constexpr int kMaxFallbacks = 4;

// Doubles the data until the LQR gain holds still.
absl::Status Refine(EpisodeRunner& runner, std::span<const std::string> basis,
                    uint64_t seed, Probe& probe, LqrSolution& solution) {
  const Description& plant = runner.description();
  for (int round = 0; !(probe.fit.exact && probe.fit.cost.exact); ++round) {
    const Index rows = probe.data.rows();
    // Half of what is left stays for the check, and for the method to come.
    if (rows > kEnoughRows || 4 * rows > runner.steps_left()) break;
    NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts, rows,
                                DeriveSeed(seed, round), probe.data));
    NLQ_ASSIGN_OR_RETURN(const LinearFit fit,
                         FitLinear(plant, basis, probe.data));
    const absl::StatusOr<LqrSolution> next = Regulate(fit);
    if (!next.ok() || probe.data.rows() == rows) break;
    const auto scaled = [&](const Matrix& gain) {
      return (fit.scale.tail(plant.p()).asDiagonal().inverse() * gain *
              fit.scale.head(plant.n()).asDiagonal())
          .norm();
    };
    const bool steady =
        scaled(next->gain - solution.gain) <= kSteadyGain * scaled(next->gain);
    probe.fit = fit;
    solution = *next;
    if (steady) break;
  }
  return absl::OkStatus();
}

struct Trial {
  int horizon;
  int episodes;
  int failures = 0;  // Episodes that end early or grow.
  bool stable = true;
};

// Runs the policy for long enough to settle, as far as the budget allows.
absl::StatusOr<Trial> TryOnPlant(EpisodeRunner& runner, const Policy& policy,
                                 int horizon, uint64_t seed,
                                 bool may_lengthen = true) {
  const int episodes = static_cast<int>(
      std::min<int64_t>(kCheckEpisodes, runner.Affordable(horizon) / 2));
  Trial trial{horizon, episodes};
  if (episodes == 0) return trial;
  const std::vector<uint64_t> seeds = EpisodeSeeds(seed, 0, episodes);
  NLQ_ASSIGN_OR_RETURN(
      const RolloutResult result,
      RunPolicy(runner, policy, seeds, horizon, /*record=*/true));
  const Settling settling =
      MeasureSettling(runner.description(), result, horizon);
  trial.failures = episodes - settling.settled;
  if (!settling.MostSettle() && settling.undecided > 0 && may_lengthen) {
    // Slow decay and a limit cycle look alike, until they have had longer.
    if (runner.Affordable(4 * horizon) >= kCheckEpisodes) {
      return TryOnPlant(runner, policy, 4 * horizon, seed, false);
    }
    trial.failures -= settling.undecided;
  }
  trial.stable = 2 * trial.failures <= episodes &&
                 std::ranges::count(result.endings, Ending::kDiverged) == 0;
  return trial;
}

// The LQR gain of the tangent to a nonlinear fit, which is refitted on more
// data for as long as that gain fails too.
absl::Status FindFallback(EpisodeRunner& runner, uint64_t seed, Probe& probe,
                          Trial trial, LinearStart& start) {
  const Description& plant = runner.description();
  const std::vector<std::string>& basis = start.k_lin.basis;
  const int horizon = trial.horizon;
  int fewest = trial.failures + 1;
  std::optional<FittedDynamics> dynamics;
  for (int round = 0; round < kMaxFallbacks && !trial.stable; ++round) {
    NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts,
                                std::min(probe.data.rows(), kEnoughRows),
                                DeriveSeed(seed, kNear, round), probe.data));
    dynamics = FitDynamics(plant, basis, probe.data, dynamics, seed);
    const LinearFit tangent = Tangent(plant, *dynamics, probe.fit);
    const absl::StatusOr<LqrSolution> solution = Regulate(tangent);
    if (!solution.ok()) continue;
    const Policy policy{basis, ToRows(LinearGains(tangent, *solution))};
    NLQ_ASSIGN_OR_RETURN(
        trial, TryOnPlant(runner, policy, horizon, DeriveSeed(seed, kCheck)));
    if (trial.failures >= fewest && trial.episodes > 0) continue;
    fewest = trial.failures;
    start.fallback = policy;
    start.action_curvature = ToRows(solution->curvature);
  }
  if (start.fallback && 2 * fewest <= kCheckEpisodes) return absl::OkStatus();
  return WithLikelyCause(
      Failure("K^lin is unstable on the plant, and under the LQR gain of a fit "
              "near the setpoint most episodes don't settle either"),
      plant, basis, probe.data);
}

}  // namespace

absl::StatusOr<LinearStart> FindLinearStart(EpisodeRunner& runner,
                                            const LearnOptions& options) {
  const Description& plant = runner.description();
  const std::vector<std::string> basis = options.basis.value_or(plant.basis);
  const uint64_t seed = DeriveSeed(options.seed, kProbe);
  NLQ_ASSIGN_OR_RETURN(Probe probe,
                       ProbePlant(runner, basis, options.start, seed));
  NLQ_ASSIGN_OR_RETURN(LqrSolution solution,
                       FirstGain(runner, basis, seed, probe));
  NLQ_RETURN_IF_ERROR(
      Refine(runner, basis, DeriveSeed(seed, kRefine), probe, solution));

  const int settling = SettlingSteps(solution.radius);
  LinearStart start{.k_lin = {basis, ToRows(LinearGains(probe.fit, solution))},
                    .action_curvature = ToRows(solution.curvature),
                    .horizon = options.horizon.value_or(
                        plant.horizon > 0 ? plant.horizon : settling)};
  if (probe.data.lag.any()) {
    start.notes.emplace_back(
        "the action is delayed or lags, which K^lin leaves out");
  }
  // K^lin won't be used, so a rig needn't be made to run it.
  if (options.start && options.method != "lqr") return start;
  // On a plant that is exactly linear, the Riccati equation is the proof.
  if (probe.fit.exact && basis.empty() && !probe.data.lag.any() &&
      plant.action_limit == Bounds::Unlimited(plant.p())) {
    return start;
  }
  NLQ_ASSIGN_OR_RETURN(
      Trial trial,
      TryOnPlant(runner, start.k_lin,
                 std::max(settling, std::min(start.horizon, 4 * settling)),
                 DeriveSeed(seed, kCheck)));
  if (trial.episodes == 0) {
    start.notes.emplace_back(
        "the budget left no steps to check K^lin on the plant");
  }
  if (!trial.stable) {
    NLQ_RETURN_IF_ERROR(FindFallback(runner, seed, probe, trial, start));
  }
  return start;
}

}  // namespace nlq
