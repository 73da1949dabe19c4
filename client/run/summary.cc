#include "client/run/summary.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/learn/comparison.h"

namespace nlq {
namespace {

std::string Cost(const Trial& trial) {
  constexpr int kEnoughEpisodes = 30;
  const RolloutResult& episodes = trial.episodes;
  const std::string over =
      absl::StrCat(WithCommas(episodes.episodes()), " episodes of ",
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
  const double percent = 100 / std::abs(before->mean - progress.cost_constant);
  if (std::abs(mean) + error <= 1e-9 * std::abs(before->mean)) {
    return "none: the two cost the same, to rounding";
  }
  return absl::StrCat(
      std::isfinite(percent)
          ? "(" + WithError({std::abs(mean) * percent, error * percent}) + ")%"
          : WithError({std::abs(mean), error}),
      mean < 0 ? " higher" : " lower", " cost on the same seeds");
}

std::string Offset(const std::vector<double>& offset,
                   const Description& plant) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> parts;
  for (size_t i = 0; i < offset.size(); ++i) {
    if (offset[i] == 0) continue;
    parts.push_back(absl::StrFormat("%s %+.3g", plant.states[i], offset[i]));
  }
  if (const size_t count = parts.size(); count > kMostNamed) {
    parts.resize(kMostNamed);
    parts.push_back(absl::StrCat("and ", count - kMostNamed, " more"));
  }
  return parts.empty() ? "none measurable" : absl::StrJoin(parts, ", ");
}

}  // namespace

std::vector<SummaryLine> Summarise(const RunState& state) {
  const Progress& progress = state.progress;
  std::vector<SummaryLine> lines = {
      {"method", state.options.method},
      {"stopped", state.finished        ? progress.stop->reason
                  : state.pause.empty() ? "not yet, or it was killed"
                                        : state.pause}};
  if (state.assessment) {
    const Settling& settling = state.assessment->settling;
    lines.push_back({"cost", Cost(state.assessment->result)});
    lines.push_back({"gain over start", Gain(*state.assessment, progress)});
    lines.push_back(
        {"episodes that settle",
         absl::StrFormat("%.0f%% of %d%s", 100 * settling.share(),
                         settling.episodes,
                         settling.undecided > 0
                             ? "; others neither decay nor grow measurably"
                             : "")});
    if (!settling.offset.empty()) {
      lines.push_back(
          {"steady-state offset", Offset(settling.offset, state.plant)});
    }
  } else if (progress.best) {
    if (progress.cost) {
      lines.push_back(
          {"cost", WithError(*progress.cost) + " (the latest estimate)"});
    }
    lines.push_back({"episodes that settle",
                     state.finished ? "not measured, for lack of steps"
                                    : "not measured yet"});
  }
  lines.push_back({"plant steps", WithCommas(state.plant_steps())});
  for (const std::string& note : progress.notes) {
    lines.push_back({"note", note});
  }
  if (state.bookmark) {
    lines.push_back(
        {"note", "to go on, add --resume and a larger --max-steps"});
  }
  return lines;
}

std::string WithCommas(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, ",");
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
