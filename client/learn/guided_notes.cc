#include "client/learn/guided_notes.h"

#include <absl/strings/str_join.h>

#include "client/analyse/structure.h"
#include "client/learn/horizon.h"

namespace nlq {

std::vector<std::string> PlantNotes(const LearnOptions& options,
                                    const Model& model,
                                    const GuidedState& state, int horizon) {
  std::vector<std::string> notes;
  if (state.time_limit > 0) {
    notes.push_back(absl::StrCat("the plant ends its episodes after ",
                                 state.time_limit,
                                 " steps, so that is the horizon"));
  } else if (auto note =
                 HorizonNote(GivenHorizon(options, model.plant), horizon)) {
    notes.push_back(*note);
  }

  if (state.precedent && state.known.rows() == 0) {
    notes.emplace_back(
        "the plant's dynamics have changed since the run in --data, so that "
        "was left out");
  }
  if (model.at_rest) {
    notes.emplace_back(
        "the plant starts at its setpoint and has no noise, so any policy "
        "costs nothing; this one is designed to recover from disturbances");
  }
  return notes;
}

std::vector<std::string> PolicyNotes(const Design& design,
                                     const Synthesis& synthesis) {
  std::vector<std::string> notes;
  if (const std::string found =
          DescribeStructure(*design.model, synthesis.policy, design.horizon);
      !found.empty()) {
    notes.push_back("found " + found);
  }
  if (design.model->needs_offset) {
    notes.emplace_back(
        "the plant is not at rest at the setpoint under the given trim, so the "
        "basis has an offset");
  }
  if (!synthesis.chosen_terms.empty()) {
    notes.push_back("--basis auto chose: " +
                    absl::StrJoin(synthesis.chosen_terms, "; "));
  }
  if (synthesis.terminal_share > 0) {
    notes.push_back(absl::StrCat(
        "the horizon is too short: the cheapest policy over ", design.horizon,
        " steps is unstable or far dearer after it, so a dearer one was "
        "chosen; try a longer --horizon"));
  }
  return notes;
}

}  // namespace nlq
