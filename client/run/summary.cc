#include "client/run/summary.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/learn/comparison.h"
#include "client/learn/evidence.h"
#include "common/lists.h"

namespace nlq {
namespace {

std::string Cost(const Trial& trial) {
  constexpr int kEnoughEpisodes = 30;
  const RolloutResult& episodes = trial.episodes;
  const std::string over =
      absl::StrCat(WithCommas(episodes.episodes()),
                   episodes.episodes() == 1 ? " episode of " : " episodes of ",
                   trial.recording.horizon, " steps");
  const std::optional<Estimate> cost = trial.Cost();
  const std::string mean = cost ? WithError(*cost) : "undefined";
  if (const int early = CountEndedEarly(episodes); early > 0) {
    return absl::StrCat(mean, ", leaving out the ", WithCommas(early), " of ",
                        over, " that ended early or diverged",
                        episodes.failure.empty() ? "" : ": ", episodes.failure);
  }
  if (trial.SharpCost()) {
    return absl::StrCat(mean, " over ", over, ", and ",
                        WithCommas(std::ssize(trial.forecast.of_draws)),
                        " more starts on the model");
  }
  return absl::StrCat(mean, " over ", over,
                      episodes.episodes() < kEnoughEpisodes
                          ? ", which is rough; nlq evaluate runs more"
                          : "");
}

std::string Gain(const Assessment& assessment, const Progress& progress) {
  if (progress.best == progress.start) return "none: the result is the start";
  const RolloutResult& start = assessment.start.episodes;
  const RolloutResult& result = assessment.result.episodes;
  const std::optional<Estimate> before = assessment.start.Cost();
  if (!before || CountEndedEarly(start) + CountEndedEarly(result) > 0) {
    return absl::StrCat(CountEndedEarly(result), " of ", result.episodes(),
                        " episodes end early, against the start's ",
                        CountEndedEarly(start), " of ", start.episodes());
  }
  const auto [mean, error] = assessment.Saving();
  if (std::abs(mean) + error <= 1e-9 * std::abs(before->mean)) {
    return "none: the two cost the same, to rounding";
  }
  const std::string starts = absl::StrFormat("the start's %.4g", before->mean);
  if (!(std::abs(mean) > 2 * error)) {
    return absl::StrCat("not significant over ", start.episodes(),
                        " episodes on the same seeds");
  }
  const double share = std::abs(mean / (before->mean - progress.cost_constant));
  const char* const side = mean < 0 ? "higher" : "lower";
  // A share of a cost that is itself so uncertain would mean little.
  if (!(share < 0.5))
    return absl::StrCat("far ", side, " cost than ", starts,
                        ", on the same seeds");
  return absl::StrCat(Percent(share), " ", side, " cost than ", starts,
                      ", on the same seeds (standard error ",
                      Percent(share * error / std::abs(mean)), ")");
}

std::string Where(bool on_model) { return on_model ? " on the model" : ""; }

std::string Lost(const Assessment& assessment) {
  const Stability& stability = assessment.stability;
  const RolloutResult& real = assessment.result.episodes;
  return absl::StrCat(
      WithCommas(stability.lost), " of ", WithCommas(stability.episodes),
      assessment.stability_on_model
          ? absl::StrCat(" on the model, and ", CountEndedEarly(real), " of ",
                         real.episodes(),
                         " on the plant, which bore the model out")
          : absl::StrCat(", so at most ", Percent(stability.LostBound(1)),
                         " with 95% confidence"));
}

std::string FinalErrors(const Extremes& extremes, const Description& plant) {
  constexpr size_t kMostNamed = 12;
  std::vector<FinalError> errors = extremes.final_errors;
  if (errors.size() > kMostNamed) {
    std::ranges::stable_sort(errors, std::greater(), &FinalError::worst);
    errors.resize(kMostNamed);
  }
  std::vector<std::string> parts;
  for (const FinalError& error : errors) {
    parts.push_back(absl::StrFormat("%s %.2g (worst %.2g)",
                                    plant.states[error.output], error.typical,
                                    error.worst));
  }
  if (const size_t more = extremes.final_errors.size() - errors.size();
      more > 0) {
    parts.push_back(absl::StrCat("and ", more, " with less"));
  }
  return absl::StrCat(absl::StrJoin(parts, ", "), "; typical of ",
                      extremes.episodes, " episodes", Where(extremes.on_model));
}

std::string Amount(double value, const char* unit) {
  return std::isfinite(value) ? absl::StrFormat("%.3g%s", value, unit)
                              : "unlimited";
}

std::string MarginsText(const Margins& margins, double dt) {
  return absl::StrCat(
      "gain ", Amount(margins.gain(), " dB"), ", phase ",
      Amount(margins.phase, "°"), ", delay ",
      dt > 0 ? Amount(margins.delay * dt, " s")
             : Amount(margins.delay, margins.delay == 1 ? " step" : " steps"),
      ", peak sensitivity ", Amount(margins.peak_sensitivity, ""));
}

std::vector<SummaryLine> MarginLines(const Review& review) {
  if (!review.sensitivity.stable()) {
    return {{"margins",
             absl::StrFormat(
                 "none: on the model, the loop is unstable at the setpoint, "
                 "with a pole of modulus %.5g",
                 review.sensitivity.loop().poles().cwiseAbs().maxCoeff())}};
  }
  const double dt = review.model.plant.dt;
  const std::string text = MarginsText(review.margins, dt);
  std::vector<SummaryLine> lines = {{"margins", text + ", on the model"}};
  if (!review.range) return lines;
  const Margins& worst = review.range->worst;
  constexpr double kNoticeable = 0.98;
  if (worst.gain() >= kNoticeable * review.margins.gain() &&
      worst.phase >= kNoticeable * review.margins.phase)
    return lines;
  lines.push_back(
      {"margins at worst",
       absl::StrCat(worst.gain() > 0 ? MarginsText(worst, dt)
                                     : "none, so it may be unstable",
                    review.plant_varies
                        ? ", as the plant varies between episodes"
                        : ", over the other models that the data allow")});
  return lines;
}

}  // namespace

std::vector<SummaryLine> Summarise(const RunState& state,
                                   const std::optional<Review>& review) {
  const Progress& progress = state.progress;
  const Verdict verdict = state.verdict();
  std::vector<SummaryLine> lines = {
      {"verdict", absl::StrCat(verdict.name(), ": ", verdict.reason)},
      {"method", state.options.method}};
  if (state.finished && progress.best)
    lines.push_back({"stopped", progress.stop->reason});
  std::vector<std::string> notes = Join(progress.policy_notes, progress.notes);
  if (state.assessment) {
    const Assessment& assessment = *state.assessment;
    const Extremes& extremes = assessment.extremes;
    lines.push_back({"cost", Cost(assessment.result)});
    if (extremes.episodes > 0) {
      lines.push_back(
          {"worst tenth", absl::StrFormat("%.4g%s", extremes.worst_tenth,
                                          Where(extremes.on_model))});
    }
    if (progress.best == progress.start ||
        assessment.start.episodes.episodes() > 0) {
      lines.push_back({"gain over start", Gain(assessment, progress)});
    }
    lines.push_back({"episodes lost", Lost(assessment)});
    if (!extremes.final_errors.empty()) {
      lines.push_back({"final error", FinalErrors(extremes, state.plant)});
    }
    for (const FinalError& error : extremes.final_errors) {
      if (!error.unregulated) continue;
      notes.push_back(absl::StrCat(state.plant.states[error.output],
                                   " isn't regulated: it typically ends at "
                                   "least half as far off as it starts"));
    }
  } else if (progress.best) {
    lines.push_back({"cost", "not measured on the plant"});
  }
  if (review) lines = Join(lines, MarginLines(*review));
  lines.push_back({"plant steps", WithCommas(state.plant_steps())});
  for (const std::string& note : notes) lines.push_back({"note", note});
  if (state.bookmark) {
    lines.push_back(
        {"note",
         absl::StrCat("to go on, add --resume and a larger ",
                      state.options.max_steps ? "--max-steps" : "budget")});
  }
  return lines;
}

std::string WithCommas(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, 1, ',');
  }
  return digits;
}

std::string WithError(const Estimate& estimate) {
  const auto [mean, error] = estimate;
  if (!std::isfinite(error)) return absl::StrFormat("%.4g", mean);
  if (error < 1e-6 || std::abs(mean) > 1e9) {
    return absl::StrFormat("%.4g ± %.2g", mean, error);
  }
  const int decimals =
      std::max(0, 1 - static_cast<int>(std::floor(std::log10(error))));
  return absl::StrFormat("%.*f ± %.*f", decimals, mean, decimals, error);
}

}  // namespace nlq
