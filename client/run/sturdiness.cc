#include "client/run/sturdiness.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/learn/evidence.h"
#include "client/learn/guided_state.h"
#include "client/learn/horizon.h"
#include "client/learn/methods.h"
#include "client/synthesise/pid.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

std::string Words(const MarginGoal& goal) {
  std::vector<std::string> parts;
  if (goal.gain > 0) parts.push_back(absl::StrFormat("%g dB", goal.gain));
  if (goal.phase > 0) parts.push_back(absl::StrFormat("%g°", goal.phase));
  return absl::StrJoin(parts, " and ");
}

std::string Words(const Margins& margins) {
  return absl::StrFormat("%.3g dB and %s", margins.gain(),
                         std::isfinite(margins.phase)
                             ? absl::StrFormat("%.3g°", margins.phase)
                             : "any phase");
}

// What margins that nobody asked for may cost.
double PriceAllowed(const RunState& state) {
  const double tolerance = state.options.tolerance;
  std::optional<double> gap = state.progress.stop->gap_bound;
  // A run that has converged must stay so.
  if (gap && *gap <= tolerance)
    return std::min(kSynthesise.share_for_margins * tolerance,
                    tolerance - *gap);
  if (!gap) {
    // More data would gain about as much as the last did.
    const std::vector<double> gains =
        GuidedStateFromJson(nlohmann::json::from_cbor(state.method)).gains;
    gap = gains.empty() ? 0 : gains.back();
  }
  return kSynthesise.share_for_margins *
         std::max(tolerance, std::min(*gap, kSynthesise.widest_noise_gap));
}

MarginGoal RequiredMargins(const LearnOptions& options) {
  return {options.gain_margin.value_or(0), options.phase_margin.value_or(0)};
}

using Tune = decltype(&TuneMargins);

// Short of the requirement, the other margin isn't given up in its pursuit.
TunedPolicy Require(Tune tune, const Design& design,
                    const TunedPolicy& cheapest, const MarginGoal& required,
                    const MarginGoal& wanted) {
  TunedPolicy tuned = tune(design, cheapest.policy, required, INFINITY);
  const MarginGoal kept{std::min(wanted.gain, cheapest.margins.gain()),
                        std::min(wanted.phase, cheapest.margins.phase)};
  if (required.IsMet(tuned.margins) || kept.IsMet(tuned.margins)) return tuned;
  return tune(design, cheapest.policy,
              {std::max(required.gain, kept.gain),
               std::max(required.phase, kept.phase)},
              INFINITY);
}

}  // namespace

void MakeSturdy(const Model& model, RunState& state) {
  const LearnOptions& options = state.options;
  Progress& progress = state.progress;
  const MarginGoal required = RequiredMargins(options);
  const MarginGoal wanted{
      options.gain_margin.value_or(kSynthesise.usual_gain_margin),
      options.phase_margin.value_or(kSynthesise.usual_phase_margin)};
  const bool demands = RequiresMargins(options);
  // Other methods return a policy that is defined otherwise, and so does a run
  // that keeps the user's.
  if (options.method != AllMethods()[0].name ||
      (progress.best == options.start && !demands)) {
    return;
  }
  // Until its PID controller is tuned, a run holds the free one.
  const bool pid =
      options.pid_loops && !PidSettings(state.plant, *progress.best).empty();
  const Tune tune = pid ? TunePidMargins : TuneMargins;
  const TunedPolicy cheapest = Untuned(model, *progress.best, progress.horizon);
  TunedPolicy chosen = cheapest;
  if (!wanted.IsMet(cheapest.margins)) {
    const Design design(
        model, {progress.horizon,
                GivenHorizon(options, state.plant) == 0 || model.at_rest,
                options.tolerance, options.seed});
    if (!required.IsMet(chosen.margins))
      chosen = Require(tune, design, cheapest, required, wanted);
    if (required.IsMet(chosen.margins) && !wanted.IsMet(chosen.margins)) {
      TunedPolicy sturdier = tune(design, cheapest.policy, wanted,
                                  chosen.price + PriceAllowed(state));
      if (required.IsMet(sturdier.margins) &&
          wanted.Reached(sturdier.margins) >=
              std::min(1.0, kSynthesise.worthwhile_margin *
                                wanted.Reached(chosen.margins))) {
        chosen = std::move(sturdier);
      }
    }
  }
  if (chosen.policy != cheapest.policy) {
    if (pid) progress.policy_notes = PidSettings(state.plant, chosen.policy);
    progress.policy_notes.push_back(absl::StrCat(
        "margins of ", Words(chosen.margins), " cost ", Percent(chosen.price),
        " more on the model than the cheapest ", pid ? "PID " : "",
        "loop, which has ", Words(cheapest.margins)));
    if (progress.stop->gap_bound)
      *progress.stop->gap_bound += chosen.price / (1 + chosen.price);
    progress.best = std::move(chosen.policy);
  } else if (demands && required.IsMet(chosen.margins)) {
    progress.policy_notes.emplace_back(
        "the required margins cost nothing: the cheapest loop has them");
  }
}

std::optional<std::string> UnmetMargins(const Model* model,
                                        const RunState& state) {
  if (!RequiresMargins(state.options)) return std::nullopt;
  const MarginGoal required = RequiredMargins(state.options);
  if (model == nullptr) {
    return "the run has no model to show the required " + Words(required) +
           " on";
  }
  const Margins margins =
      Untuned(*model, *state.progress.best, state.progress.horizon).margins;
  if (required.IsMet(margins)) return std::nullopt;
  return absl::StrCat("the required ", Words(required), " can't be met: ",
                      margins.gain() > 0
                          ? "the nearest found has " + Words(margins)
                          : "the loop is unstable at the setpoint");
}

}  // namespace nlq
