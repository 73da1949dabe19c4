#include "client/learn/modelling.h"

#include <algorithm>
#include <cmath>

#include "client/identify/lag.h"
#include "client/learn/correcting.h"
#include "client/learn/findings.h"
#include "client/learn/first_gain.h"
#include "client/learn/gather.h"
#include "client/on_basis.h"
#include "client/synthesise/basis_selection.h"
#include "client/synthesise/policy_optimisation.h"
#include "client/synthesise/stability.h"

namespace nlq {
namespace {

enum Use : uint64_t { kProbe, kFit };

// The share of an episode's cost that excitation adds. Without twins it has
// noise to stand out from.
constexpr double kPairedEffort = 0.2;
constexpr double kUnpairedEffort = 1;
// Of the excitation's length and amplitude in a round, lest the model is wrong.
constexpr int kGrowth = 3;
// A model whose new data gain less than this may take over from --start.
constexpr double kTrusted = 0.05;
// More data change little if they gain less than this share of the tolerance.
constexpr double kCalm = 0.2;
constexpr int kCalmRounds = 2;
constexpr int64_t kFewSteps = 4000;
// If noise is no obstacle, what this many steps leave open is the model's form.
constexpr double kEnoughPairedSteps = 12'000;
constexpr Index kMaxNumbers = 1'500'000;  // In the data.
constexpr double kPriceOfSafety = 0.4;    // As a share of the tolerance.
constexpr Index kLagRows = 3000;  // With more, the actuator's lag stands.
constexpr int kRoughRounds = 4;
constexpr int kMaxBasisRounds = 6;
constexpr int kEpisodesToJudge = 100;  // For a gradient and a comparison.

PlanningTask Task(const Iteration& run) {
  return {run.progress.horizon, run.options.tolerance, run.ModelSeed()};
}

ModelOptimum Replan(const Iteration& run) {
  const Model& model = *run.model;
  const int n = model.plant.n();
  const std::vector<std::string> basis = CurrentBasis(run);
  std::vector<Policy> candidates = {OnBasis(*run.progress.iterate, basis, n)};
  // Once the policy has all but stopped moving, nothing else is a better start.
  if (run.state.calm_rounds == 0) {
    candidates.push_back(OnBasis(*run.progress.start, basis, n));
    if (auto lqr = LqrPolicy(model, basis)) {
      candidates.push_back(*lqr);
      // It knows nothing of a lag, behind which a high gain oscillates.
      for (double& gain : lqr->gains) gain /= 4;
      if (model.lag.any()) candidates.push_back(*lqr);
    }
  }
  return Optimise(model, candidates, Task(run));
}

bool SettlesOnModel(const Iteration& run, const Policy& policy) {
  return Settles(*run.model, policy, {run.progress.horizon, run.ModelSeed()});
}

// Makes the iterate the best, unless that gives up a policy that settles.
void Promote(const Iteration& run) {
  Progress& progress = run.progress;
  if (SettlesOnModel(run, *progress.iterate) ||
      !SettlesOnModel(run, *progress.best)) {
    progress.best = progress.iterate;
  }
}

// Makes the optimum the iterate, and sets up the next round's excitation.
void Adopt(const Iteration& run, const ModelOptimum& optimum) {
  Progress& progress = run.progress;
  GuidedState& state = run.state;
  progress.iterate = optimum.policy;
  progress.cost_constant = run.model->cost.constant * progress.horizon;
  state.terminal_share = optimum.terminal_share;
  Excitation& excitation = state.excitation;
  if (!optimum.descent) {
    // Even the model expects the policy to fail, and a runaway teaches little.
    const bool its_turn =
        excitation.policy == state.bursts.policy && !run.options.start;
    excitation = state.bursts;
    if (its_turn) excitation.policy = optimum.policy;
    return;
  }
  const bool trusted = progress.iteration > 0 && optimum.gain < kTrusted;
  if (excitation.policy != run.options.start || trusted) {
    excitation.policy = optimum.policy;
  }
  excitation.length = std::min(kGrowth * excitation.length, progress.horizon);

  // A run that is cut short must not swap the user's policy for a guess.
  if (excitation.policy == optimum.policy) {
    Promote(run);
    progress.cost = optimum.descent->cost;
    progress.cost->mean += progress.cost_constant;
  }
  if (optimum.gain > run.options.tolerance) {
    state.last_progress = run.runner.steps();
  }
  const double effort =
      run.model->plant.replayable ? kPairedEffort : kUnpairedEffort;
  excitation.amplitude = (kGrowth * excitation.amplitude)
                             .cwiseMin(std::sqrt(effort) * optimum.amplitude);
  excitation.length =
      std::min(excitation.length, std::max(optimum.busy_steps, 3));
}

// Before the policy is handed on, or may be the last that the budget allows.
void MakeSafe(const Iteration& run) {
  Progress& progress = run.progress;
  if (progress.best == run.options.start) return;
  const std::optional<Policy> lqr = LqrPolicy(*run.model, progress.best->basis);
  if (!lqr || run.state.terminal_share > 0) return;
  progress.iterate = progress.best = Fortify(
      *run.model, *progress.best, *lqr, {progress.horizon, run.ModelSeed()},
      kPriceOfSafety * run.options.tolerance);
}

void ChooseBasis(const Iteration& run) {
  GuidedState& state = run.state;
  for (int round = 0; round < kMaxBasisRounds; ++round) {
    const std::vector<std::string> terms =
        ProposeBasisTerms(*run.model, *run.progress.iterate, Task(run));
    if (terms.empty()) break;
    state.chosen_terms.insert(state.chosen_terms.end(), terms.begin(),
                              terms.end());
    Adopt(run, Replan(run));
  }
  state.basis_chosen = true;
  state.calm_rounds = 0;
}

bool HasEnoughData(const Iteration& run) {
  const Description& plant = run.model->plant;
  const Dataset& data = run.state.data;
  const Index unknowns = std::ssize(run.state.dynamics.change.plain);
  if (data.rows() * 2 * (plant.n() + plant.p()) + data.starts.size() >
      kMaxNumbers) {
    return true;
  }
  const double patience = kEnoughPairedSteps * run.Thoroughness() *
                          (run.model->StartsAreVague() ? 2 : 1);
  return run.model->NoiseIsNoObstacle() &&
         static_cast<double>(run.runner.steps() - 50 * unknowns) > patience;
}

// Few data can leave a policy where it is by luck, or by never showing the rare
// starts, unless they fit exactly.
bool CalmIsTelling(const Iteration& run) {
  const Model& model = *run.model;
  if (model.noise.blurs) return false;
  return run.runner.steps() > kFewSteps ||
         (model.dynamics.exact && model.cost.quadratic.exact &&
          run.runner.steps() > kFewSteps / 4);
}

}  // namespace

absl::Status BeginModelling(const Iteration& run) {
  const std::vector<std::string> basis = GivenBasis(run);
  Progress& progress = run.progress;
  absl::StatusOr<Probe> probed =
      ProbePlant(run.runner, basis, run.options.start, run.Seed(kProbe));
  if (run.options.start && absl::IsFailedPrecondition(probed.status()) &&
      run.runner.Affordable(run.runner.description().n() + 3) < 2) {
    progress.start = progress.iterate = progress.best = run.options.start;
    progress.horizon = ChooseHorizon(run);
    progress.stop =
        Stop{.success = false,
             .reason =
                 "the budget was spent before the plant was identified, so the "
                 "start is kept; raise --max-steps",
             .for_lack_of_steps = true};
    return absl::OkStatus();
  }
  NLQ_ASSIGN_OR_RETURN(Probe probe, std::move(probed));
  if (probe.data.costs.minCoeff() == probe.data.costs.maxCoeff()) {
    return Failure(
        "every step costs the same, so no policy is better than another; "
        "give the plant a cost that grows away from the setpoint, such as Q "
        "and R");
  }
  std::vector<Policy> starts;
  if (run.options.start) {
    starts = {*run.options.start};
  } else {
    NLQ_ASSIGN_OR_RETURN(const LqrSolution solution,
                         FirstGain(run.runner, basis, run.Seed(kProbe), probe));
    starts = {{basis, ToRows(LinearGains(probe.fit, solution))}};
  }
  run.state.data = std::move(probe.data);
  run.state.excitation = run.state.bursts = probe.bursts;
  run.state.dynamics =
      FitPlainDynamics(run.runner.description(), basis, run.state.data);
  NLQ_RETURN_IF_ERROR(run.Rebuild());
  progress.horizon = ChooseHorizon(run);
  if (const auto lqr = LqrPolicy(*run.model, basis);
      lqr && !run.options.start) {
    starts.push_back(*lqr);
  }
  progress.start = progress.iterate = progress.best =
      Cheapest(*run.model, starts, Task(run));
  // A fit to bursts alone says little about where feedback will take the plant.
  Adopt(run, Unmoved(*run.model, *progress.start, Task(run)));
  NoteFindings(run);
  return absl::OkStatus();
}

absl::Status ContinueModelling(const Iteration& run) {
  GuidedState& state = run.state;
  const absl::Status gathered = GatherData(run);
  if (absl::IsOutOfRange(gathered) &&
      !SettlesOnModel(run, *run.progress.best)) {
    run.progress.stop =
        Stop{.success = false,
             .reason =
                 "the budget was spent before there was a stable policy; "
                 "raise --max-steps, or give a policy with --start",
             .for_lack_of_steps = true};
    return absl::OkStatus();
  }
  NLQ_RETURN_IF_ERROR(gathered);
  if (state.data.rows() < kLagRows &&
      (state.data.lag.any() || !state.dynamics.exact)) {
    FitLag(run.model->plant, GivenBasis(run), state.dynamics.change.picked,
           state.data);
  }
  state.dynamics = FitDynamics(run.runner.description(), GivenBasis(run),
                               state.data, state.dynamics, run.Seed(kFit));
  NLQ_RETURN_IF_ERROR(run.Rebuild());
  // The first fits are too rough to say how fast the loop settles.
  if (run.progress.iteration <= kRoughRounds && state.time_limit == 0) {
    run.progress.horizon = ChooseHorizon(run);
  }
  const ModelOptimum optimum = Replan(run);
  Adopt(run, optimum);

  const double tolerance = run.options.tolerance;
  const auto distinct = static_cast<double>(run.model->starts.distinct());
  const bool calm = optimum.descent &&
                    std::abs(optimum.gain) < kCalm * tolerance &&
                    (distinct == 0 || optimum.descent->spread / distinct <
                                          2 * kCalm * tolerance);
  state.calm_rounds = calm ? state.calm_rounds + 1 : 0;
  const bool done = (state.calm_rounds >= kCalmRounds && CalmIsTelling(run)) ||
                    HasEnoughData(run);
  if (run.options.auto_basis && !state.basis_chosen && (calm || done)) {
    ChooseBasis(run);
  } else if (done) {
    // Even a fit that was never borne out may have the plant judge its policy.
    if (run.progress.best == run.options.start &&
        run.runner.Affordable(run.progress.horizon) >= kEpisodesToJudge) {
      Promote(run);
    }
    MakeSafe(run);
    BeginCorrecting(run, *run.progress.best);
  } else if (run.Spendable() < run.runner.steps() / 2) {
    MakeSafe(run);
  }
  NoteFindings(run);
  return absl::OkStatus();
}

}  // namespace nlq
