#include "client/report/report.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "client/learn/comparison.h"
#include "client/report/controller_text.h"
#include "client/report/page.h"
#include "client/report/page_data.h"
#include "client/report/response.h"
#include "client/report/review_data.h"
#include "client/run/history.h"
#include "client/run/run_directory.h"
#include "client/run/summary.h"

namespace nlq {
namespace {

using nlohmann::json;

constexpr size_t kMaxDataBytes = 2'500'000;
// The numbers that the runs share between their traces, gains and curves.
constexpr int kNumbers = 200'000;
constexpr int kMostEpisodesDrawn = 3;

json Curve(const std::vector<CurvePoint>& curve, int most) {
  const size_t stride = curve.size() / std::clamp(most, 1, kMostPoints) + 1;
  json points = json::array();
  for (size_t i = 0; i < curve.size(); ++i) {
    if (i % stride != 0 && i + 1 != curve.size()) continue;
    points.push_back({{"x", curve[i].plant_steps},
                      {"y", Rounded(curve[i].cost.mean, 7)},
                      {"error", Rounded(curve[i].cost.standard_error)}});
  }
  return points;
}

json Traces(const Description& plant, const Assessment& assessment,
            int numbers) {
  const Recording& result = assessment.result.recording;
  const Recording& start = assessment.start.recording;
  const int signals = plant.n() + plant.p();
  const int lines = numbers / kFewestPoints / 2;
  const int shown = std::min(signals, lines);
  const int episodes = std::clamp(lines / signals, 1, kMostEpisodesDrawn);
  const int stride =
      StrideFor(result.horizon, numbers / (2 * signals * episodes));
  const auto traces_of = [&](const Recording& recording, int signal) {
    json traces = json::array();
    for (int e = 0; e < std::min(episodes, recording.episodes.episodes());
         ++e) {
      traces.push_back(Thinned(Trace(plant, recording, e, signal), stride));
    }
    return traces;
  };
  json traces = {{"stride", stride},
                 {"omitted", signals - shown},
                 {"states", json::array()},
                 {"actions", json::array()}};
  // Where not all fit, states and actions lose the same share.
  const int states = plant.n() * shown / signals;
  for (int k = 0; k < shown; ++k) {
    const bool is_state = k < states;
    const int i = is_state ? k : k - states;
    const int signal = is_state ? i : plant.n() + i;
    const Bounds& limit = is_state ? plant.state_limit : plant.action_limit;
    traces[is_state ? "states" : "actions"].push_back(
        {{"name", Shortened((is_state ? plant.states : plant.actions)[i])},
         {"rest", (is_state ? plant.setpoint : plant.trim)[i]},
         {"limits", {limit.min[i], limit.max[i]}},
         {"start", traces_of(start, signal)},
         {"result", traces_of(result, signal)}});
  }
  return traces;
}

json Behaviour(const Description& plant, const Trial& trial) {
  const RolloutResult& episodes = trial.episodes;
  if (episodes.episodes() == 0) return nullptr;
  const Response response = MeasureResponse(plant, trial.recording);
  const std::optional<Estimate> cost = trial.Cost();
  json peaks = json::array();
  for (int j = 0; j < std::min(plant.p(), 64); ++j) {
    peaks.push_back(
        {Shortened(plant.actions[j]), Rounded(response.peak_action[j])});
  }
  return {{"cost",
           cost && CountEndedEarly(episodes) == 0 ? json(cost->mean) : json()},
          {"error", cost ? cost->standard_error : 0},
          {"costText", cost ? WithError(*cost) : "undefined"},
          {"episodes", episodes.episodes()},
          {"recorded", trial.recording.episodes.episodes()},
          {"diverged", std::ranges::count(episodes.endings, Ending::kDiverged)},
          {"endedEarly", CountEndedEarly(episodes)},
          {"settlingSteps",
           response.settling_steps ? json(*response.settling_steps) : json()},
          {"saturated", response.saturated_share},
          {"peaks", peaks}};
}

// A row for each state and basis term, and a column for each action.
json Gains(const Description& plant, const Policy& policy, int numbers) {
  const int features = plant.n() + static_cast<int>(policy.basis.size());
  const int columns = std::min(plant.p(), static_cast<int>(std::sqrt(numbers)));
  const int rows = std::min(features, numbers / (columns + 1));
  json gains = {{"whole", rows == features && columns == plant.p()},
                {"actions", json::array()},
                {"rows", json::array()}};
  for (int j = 0; j < columns; ++j) {
    gains["actions"].push_back(Shortened(plant.actions[j]));
  }
  for (int i = 0; i < rows; ++i) {
    const bool is_state = i < plant.n();
    json row = {
        is_state ? "K1" : "K2",
        Shortened(is_state ? plant.states[i] : policy.basis[i - plant.n()])};
    for (int j = 0; j < columns; ++j) {
      row.push_back(
          Rounded(policy.gains[static_cast<size_t>(j) * features + i]));
    }
    gains["rows"].push_back(std::move(row));
  }
  return gains;
}

json ToJson(const ReportedRun& run, int numbers) {
  const RunState& state = run.state;
  const Description& plant = state.plant;
  const Progress& progress = state.progress;
  json data = {{"name", Shortened(run.name)},
               {"plant", Shortened(plant.name)},
               {"plantId", Shortened(plant.plant_id)},
               {"method", Shortened(state.options.method)},
               {"command", Shortened(state.command, numbers)},
               {"outcome", state.verdict().name()},
               {"plantSteps", state.plant_steps()},
               {"dt", plant.dt},
               {"curve", Curve(run.curve, numbers / 20)}};
  for (const auto& [label, text] : Summarise(state, run.review)) {
    data["summary"].push_back({label, Shortened(text, 1000)});
  }
  if (progress.best) {
    data["gains"]["result"] = Gains(plant, *progress.best, numbers / 8);
    data["structure"] = DescribeController(plant, *progress.best);
    data["equations"] = ControllerEquations(plant, *progress.best);
  }
  if (run.review) {
    data["analysis"] = LoopData(*run.review, numbers / 4);
    data["model"] = ModelData(
        run.review->model,
        state.assessment ? state.assessment->result.recording : Recording(),
        numbers / 8);
  }
  if (progress.start != progress.best) {
    data["gains"]["start"] = Gains(plant, *progress.start, numbers / 8);
  }
  if (state.assessment) {
    data["start"] = Behaviour(plant, state.assessment->start);
    data["result"] = Behaviour(plant, state.assessment->result);
    data["traces"] = Traces(plant, *state.assessment, numbers / 3);
  }
  return data;
}

}  // namespace

absl::StatusOr<ReportedRun> ReadRun(const std::filesystem::path& directory) {
  ReportedRun run{.name = directory.string()};
  NLQ_ASSIGN_OR_RETURN(run.state, ReadCheckpoint(directory));
  NLQ_ASSIGN_OR_RETURN(run.curve, ReadCurve(directory / kHistoryFile));
  NLQ_ASSIGN_OR_RETURN(run.review, ReviewRun(run.state));
  return run;
}

absl::StatusOr<std::string> RenderReport(std::span<const ReportedRun> runs) {
  // Long names can take more room than the numbers, so the size is measured.
  for (int numbers = kNumbers / static_cast<int>(runs.size());
       numbers >= kFewestPoints; numbers /= 2) {
    json all = json::array();
    for (const ReportedRun& run : runs) all.push_back(ToJson(run, numbers));
    std::string page = FillPage(kReportPage, all.dump());
    if (page.size() <= std::strlen(kReportPage) + kMaxDataBytes) return page;
  }
  return BadInput("these runs don't fit in one report; give fewer");
}

}  // namespace nlq
