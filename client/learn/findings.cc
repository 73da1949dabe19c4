#include "client/learn/findings.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "client/identify/memory.h"
#include "common/features.h"

namespace nlq {
namespace {

// 0 if there is none.
int GivenHorizon(const Iteration& run) {
  return run.options.horizon.value_or(run.runner.description().horizon);
}

bool HasConstant(const Description& plant, std::span<const std::string> basis) {
  Graph graph;
  const Nodes psi =
      AddFeatures(plant, basis, graph.Inputs(0, plant.n()), graph).value();
  return std::ranges::any_of(psi, [&](Node term) {
    return graph.ConstantValue(term).value_or(0) != 0;
  });
}

}  // namespace

std::vector<std::string> GivenBasis(const Iteration& run) {
  const LearnOptions& options = run.options;
  if (options.start) return options.start->basis;
  if (options.auto_basis) return {};
  return options.basis.value_or(run.runner.description().basis);
}

std::vector<std::string> CurrentBasis(const Iteration& run) {
  std::vector<std::string> basis = GivenBasis(run);
  if (!HasConstant(run.model->plant, basis) && NeedsOffset(*run.model)) {
    basis.emplace_back("1");
  }
  basis.insert(basis.end(), run.state.chosen_terms.begin(),
               run.state.chosen_terms.end());
  return basis;
}

int ChooseHorizon(const Iteration& run) {
  constexpr int kGuess = 200;
  constexpr int kLong = 5000;
  const auto lqr = run.model ? run.model->regulator : std::nullopt;
  const int settling = lqr ? SettlingSteps(lqr->radius) : kGuess;
  const int given = GivenHorizon(run);
  return given > 0 ? std::min(given, std::max(kLong, 3 * settling)) : settling;
}

void NoteFindings(const Iteration& run) {
  const Description& plant = run.model->plant;
  const GuidedState& state = run.state;
  std::vector<std::string>& notes = run.progress.notes;
  notes.clear();
  if (run.progress.iteration == 0 && !run.options.start) {
    notes.emplace_back(
        "the policy rests on short open-loop bursts alone, and may be "
        "unstable");
  }
  if (state.time_limit > 0) {
    notes.push_back(absl::StrCat("the plant ends its episodes after ",
                                 state.time_limit,
                                 " steps, so that is the horizon"));
  } else if (run.progress.horizon < GivenHorizon(run)) {
    notes.push_back(absl::StrCat(
        "the loop settles long before the horizon, so episodes were cut to ",
        run.progress.horizon, " steps"));
  } else if (GivenHorizon(run) == 0) {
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

}  // namespace nlq
