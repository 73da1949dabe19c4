#include "client/guided/modelling.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/fit/first_gain.h"
#include "client/fit/memory.h"
#include "client/guided/auto_basis.h"
#include "client/guided/correcting.h"
#include "client/guided/gather.h"
#include "client/guided/planning.h"
#include "client/on_basis.h"
#include "common/features.h"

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
constexpr int kRoughRounds = 4;
constexpr int kMaxBasisRounds = 6;

std::vector<std::string> GivenBasis(const Iteration& run) {
  const LearnOptions& options = run.options;
  if (options.start) return options.start->basis;
  if (options.auto_basis) return {};
  return options.basis.value_or(run.runner.description().basis);
}

PlanningTask Task(const Iteration& run) {
  return {run.progress.horizon, run.options.tolerance, run.ModelSeed()};
}

bool HasConstant(const Description& plant, std::span<const std::string> basis) {
  Graph graph;
  const Nodes psi =
      AddFeatures(plant, basis, graph.Inputs(0, plant.n()), graph).value();
  return std::ranges::any_of(psi, [&](Node term) {
    return graph.ConstantValue(term).value_or(0) != 0;
  });
}

// The given basis, an offset while the model shows one, and any terms chosen.
std::vector<std::string> CurrentBasis(const Iteration& run) {
  std::vector<std::string> basis = GivenBasis(run);
  if (!HasConstant(run.model->plant, basis) && NeedsOffset(*run.model)) {
    basis.emplace_back("1");
  }
  basis.insert(basis.end(), run.state.chosen_terms.begin(),
               run.state.chosen_terms.end());
  return basis;
}

ModelOptimum Replan(const Iteration& run) {
  const Model& model = *run.model;
  const int n = model.plant.n();
  const std::vector<std::string> basis = CurrentBasis(run);
  std::vector<Policy> candidates = {OnBasis(*run.progress.iterate, basis, n)};
  // Once the policy has all but stopped moving, nothing else is a better start.
  if (run.state.calm_rounds == 0) {
    candidates.push_back(OnBasis(*run.progress.start, basis, n));
    if (model.regulator) {
      candidates.push_back(
          OnBasis({{}, ToRows(model.regulator->gain)}, basis, n));
    }
  }
  return Optimise(model, candidates, Task(run));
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

  if (optimum.settles) progress.best = optimum.policy;
  progress.cost = optimum.descent->cost;
  progress.cost->mean += progress.cost_constant;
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
  const Transitions& data = run.state.data;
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

// Says what the model has shown.
void NoteFindings(const Iteration& run) {
  const Description& plant = run.model->plant;
  const GuidedState& state = run.state;
  std::vector<std::string>& notes = run.progress.notes;
  notes.clear();
  if (state.time_limit > 0) {
    notes.push_back(absl::StrCat("the plant ends its episodes after ",
                                 state.time_limit,
                                 " steps, so that is the horizon"));
  } else if (plant.horizon == 0 && !run.options.horizon) {
    notes.push_back(absl::StrCat(
        "the plant publishes no horizon, so ", run.progress.horizon,
        " steps were chosen for the loop to settle in"));
  }
  if (CurrentBasis(run).size() >
      GivenBasis(run).size() + state.chosen_terms.size()) {
    notes.emplace_back(
        "the plant is not at rest at the setpoint under the given trim, so the "
        "offset \"1\" was added to the basis");
  }
  if (state.basis_chosen) {
    notes.push_back(state.chosen_terms.empty()
                        ? "--basis auto found no term worth adding"
                        : "--basis auto chose: " +
                              absl::StrJoin(state.chosen_terms, "; "));
  }
  if (state.terminal_share > 0) {
    notes.push_back(absl::StrCat(
        "the horizon is too short: the cheapest policy over ",
        run.progress.horizon,
        " steps doesn't settle, so the best that does was kept; try a longer "
        "--horizon"));
  }
  if (const auto cause = DiagnoseMemory(
          plant, state.data, Residuals(plant, state.dynamics, state.data))) {
    notes.push_back(*cause);
  }
}

// Long enough for the model's LQR loop to settle in, unless one is given.
int ChooseHorizon(const Iteration& run, const std::optional<LqrSolution>& lqr) {
  constexpr int kGuess = 200;
  const int published = run.runner.description().horizon;
  if (run.options.horizon || published > 0) {
    return run.options.horizon.value_or(published);
  }
  return lqr ? SettlingSteps(lqr->radius) : kGuess;
}

}  // namespace

absl::Status BeginModelling(const Iteration& run) {
  const std::vector<std::string> basis = GivenBasis(run);
  const int n = run.runner.description().n();
  Progress& progress = run.progress;
  NLQ_ASSIGN_OR_RETURN(
      Probe probe,
      ProbePlant(run.runner, basis, run.options.start, run.Seed(kProbe)));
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
  const std::optional<LqrSolution>& regulator = run.model->regulator;
  progress.horizon = ChooseHorizon(run, regulator);
  if (regulator && !run.options.start) {
    starts.push_back(OnBasis({{}, ToRows(regulator->gain)}, basis, n));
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
  NLQ_RETURN_IF_ERROR(GatherData(run));
  state.dynamics = FitDynamics(run.runner.description(), GivenBasis(run),
                               state.data, state.dynamics, run.Seed(kFit));
  NLQ_RETURN_IF_ERROR(run.Rebuild());
  // The first fits are too rough to say how fast the loop settles.
  if (run.progress.iteration <= kRoughRounds && state.time_limit == 0) {
    run.progress.horizon = ChooseHorizon(run, run.model->regulator);
  }
  const ModelOptimum optimum = Replan(run);
  Adopt(run, optimum);

  const double tolerance = run.options.tolerance;
  const auto distinct = static_cast<double>(run.model->starts.distinct());
  const bool calm = optimum.descent && optimum.gain < kCalm * tolerance &&
                    (distinct == 0 || optimum.descent->spread / distinct <
                                          2 * kCalm * tolerance);
  state.calm_rounds = calm ? state.calm_rounds + 1 : 0;
  const bool done = (state.calm_rounds >= kCalmRounds && CalmIsTelling(run)) ||
                    HasEnoughData(run);
  if (run.options.auto_basis && !state.basis_chosen && (calm || done)) {
    ChooseBasis(run);
  } else if (done) {
    BeginCorrecting(run, *run.progress.best);
  }
  NoteFindings(run);
  return absl::OkStatus();
}

}  // namespace nlq
