#include "client/learn/linear_start.h"

#include <algorithm>

#include "client/analyse/linearisation.h"
#include "client/analyse/stability.h"
#include "client/identify/identify.h"
#include "client/identify/thresholds.h"
#include "client/learn/comparison.h"
#include "client/learn/horizon.h"
#include "client/learn/probe.h"
#include "client/synthesise/lqg.h"
#include "client/synthesise/synthesis.h"
#include "client/synthesise/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

enum Stream : uint64_t { kProbe = 100, kRefine, kCheck };

// Noise is averaged until the gain moves by less than this share of itself, or
// there are this many rows.
constexpr double kSteadyGain = 0.02;
constexpr Index kEnoughRows = 20'000;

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

// Whether a few episodes, as long as the budget allows, keep the policy up.
absl::StatusOr<bool> StaysUp(EpisodeRunner& runner, const Policy& policy,
                             int horizon, uint64_t seed) {
  constexpr int kEpisodes = 8;
  if (runner.Affordable(horizon) < 2 * kEpisodes) return true;
  Experiment tried{.horizon = horizon};
  NLQ_ASSIGN_OR_RETURN(
      tried.episodes,
      RunPolicy(runner, policy, EpisodeSeeds(seed, 0, kEpisodes), horizon,
                true));
  return 2 * CountEndedEarly(tried.episodes) <= kEpisodes &&
         StaysBounded(runner.description(), tried, horizon);
}

}  // namespace

absl::StatusOr<Model> ModelOf(const Description& plant,
                              std::span<const std::string> basis,
                              const Dataset& data, uint64_t seed) {
  // The search for terms has its rounds first, lest what it hasn't found yet is
  // taken for hidden states.
  const Dataset some = data.Latest(kIdentify.search_rows);
  std::optional<FittedDynamics> measured;
  for (uint64_t round = 0; round < 3; ++round) {
    measured =
        FitDynamics(plant, basis, some, measured, DeriveSeed(seed, round));
  }
  return BuildModel(plant,
                    Identify(plant, basis, data, Equations{*measured}, seed),
                    data, seed);
}

bool LeavesSetpoint(const Model& model, const Policy& policy) {
  return model.accurate && UnreachableGrowth(model.linear) < 1 &&
         SpectralRadius(Linearise(model, policy).a) > 1 + 1.0 / LongHorizon(1);
}

absl::StatusOr<LinearStart> FindLinearStart(EpisodeRunner& runner,
                                            const LearnOptions& options) {
  const Description& plant = runner.description();
  PolicyClass form = ClassOf(options, plant);
  form.most_memory = 0;
  const std::vector<std::string>& basis = form.basis;
  const uint64_t seed = DeriveSeed(options.seed, kProbe);
  NLQ_ASSIGN_OR_RETURN(Probe probe,
                       ProbePlant(runner, basis, options.start, seed));
  NLQ_RETURN_IF_ERROR(ExpectControllable(probe));
  absl::StatusOr<LqrSolution> solution = Regulate(probe.fit);
  if (!solution.ok()) {
    return Failure("the fit has no LQR gain; ", LikelyCause(plant, probe.data),
                   ", or use --method guided");
  }
  NLQ_RETURN_IF_ERROR(
      Refine(runner, basis, DeriveSeed(seed, kRefine), probe, *solution));

  const int given = GivenHorizon(options, plant);
  const int settling = SettlingSteps(solution->radius);
  LinearStart start{.k_lin = {basis, ToRows(LinearGains(probe.fit, *solution))},
                    .action_curvature = ToRows(solution->curvature),
                    .horizon = given > 0 ? given : settling,
                    .data = std::move(probe.data)};
  // With lqr, the closing assessment is the test. With a start, K^lin won't be
  // used, so a rig needn't be made to run it.
  if (options.method == "lqr" || options.start) return start;
  // On a plant that is exactly linear, the Riccati equation is the proof.
  if (probe.fit.exact && basis.empty() &&
      plant.action_limit == Bounds::Unlimited(plant.p())) {
    return start;
  }
  NLQ_ASSIGN_OR_RETURN(
      const bool stays_up,
      StaysUp(runner, start.k_lin, 2 * std::min(settling, LongHorizon(1)),
              DeriveSeed(seed, kCheck)));
  NLQ_ASSIGN_OR_RETURN(const Model model,
                       ModelOf(plant, basis, start.data, seed));
  if (stays_up && !LeavesSetpoint(model, start.k_lin)) return start;
  const Design design(
      model,
      {.horizon = start.horizon, .tolerance = kSynthesise.rough, .seed = seed});
  start.fallback = FirstPolicy(design, form, probe.fit);
  if (design.regulator)
    start.action_curvature = ToRows(design.regulator->curvature);
  start.notes.emplace_back(
      "K^lin is unstable on the plant, so the start is from a nonlinear fit "
      "near the setpoint");
  return start;
}

}  // namespace nlq
