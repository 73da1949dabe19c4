#include "client/learn/summary.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/learn/comparison.h"

namespace nlq {
namespace {

std::string Cost(const RolloutResult& episodes, int horizon) {
  const std::string over = absl::StrCat(WithCommas(episodes.episodes()),
                                        " episodes of ", horizon, " steps");
  const std::optional<Estimate> cost = WholeCost(episodes);
  const std::string mean = cost ? WithError(*cost) : "undefined";
  const int early = CountEndedEarly(episodes);
  if (early == 0) return absl::StrCat(mean, " over ", over);
  return absl::StrCat(mean, ", leaving out the ", WithCommas(early), " of ",
                      over, " that ended early or diverged",
                      episodes.failure.empty() ? "" : ": ", episodes.failure);
}

std::string Gain(const Assessment& assessment, const Progress& progress) {
  if (progress.best == progress.start) return "none: the result is the start";
  const RolloutResult& start = assessment.start.episodes;
  const RolloutResult& result = assessment.result.episodes;
  if (start.episodes() == 0) return "not measured, for lack of steps";
  if (CountEndedEarly(start) + CountEndedEarly(result) > 0) {
    return absl::StrCat(CountEndedEarly(result), " of ", result.episodes(),
                        " episodes end early, against the start's ",
                        CountEndedEarly(start), " of ", start.episodes());
  }
  RunningMean saving;
  RunningMean paired;
  for (int e = 0; e < std::min(start.episodes(), result.episodes()); ++e) {
    saving.Add(start.costs[e] - result.costs[e]);
    paired.Add(start.costs[e] - progress.cost_constant);
  }
  const auto [mean, error] = saving.estimate();
  const double percent = 100 / std::abs(paired.estimate().mean);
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
    lines.push_back(
        {"cost", Cost(state.assessment->result.episodes, progress.horizon)});
    lines.push_back({"gain over start", Gain(*state.assessment, progress)});
    lines.push_back(
        {"episodes that settle",
         absl::StrFormat("%.0f%% of %d%s", 100 * settling.share(),
                         settling.episodes,
                         settling.undecided > 0
                             ? "; others neither decay nor grow measurably"
                             : "")});
    if (settling.settled > 0) {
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
  for (const std::string& note : progress.notes)
    lines.push_back({"note", note});
  return lines;
}

std::string WithCommas(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3)
    digits.insert(at, ",");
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
