#include "client/run/migration.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/analyse/stability.h"
#include "client/learn/guided_state.h"
#include "client/verdict.h"

namespace nlq {
namespace {

using nlohmann::json;

// A finished run takes no more steps, so its verdict rests on what it saw then.
void AddVerdict(json& run) {
  json& progress = run.at("progress");
  json& assessment = run.at("assessment");
  Verdict verdict{Verdict::kUntried,
                  "the budget left no steps to try it on the plant"};
  if (!assessment.is_null()) {
    const auto endings = assessment.at("result")
                             .at("episodes")
                             .at("endings")
                             .get<std::vector<Ending>>();
    const auto lost =
        std::ssize(endings) - std::ranges::count_if(endings, RanFullTime);
    assessment["stability"] = {
        {"episodes", endings.size()}, {"lost", lost}, {"bounded", true}};
    verdict = {
        Stability{static_cast<int>(endings.size()), static_cast<int>(lost)}
                .LikelyHolds()
            ? Verdict::kWorks
            : Verdict::kFails,
        absl::StrCat(
            "it lost ", lost, " of ", endings.size(),
            " episodes under an earlier release, which looked no further")};
  }
  json& stop = progress.at("stop");
  if (!stop.at("success")) verdict = {Verdict::kFails, stop.at("reason")};
  progress["verdict"] = {{"status", verdict.status},
                         {"reason", verdict.reason},
                         {"gap_bound", nullptr}};
}

}  // namespace

void MigrateFromFormat1(json& run, std::vector<uint8_t>& method) {
  if (run.at("finished")) AddVerdict(run);
  json& progress = run.at("progress");
  // Its stopping test tested the model, and not what was left to gain.
  if (json& stop = progress.at("stop");
      !stop.is_null() &&
      stop.at("reason").get<std::string>().starts_with("converged")) {
    stop["reason"] = "the plant's gradient showed no gain over the model's";
  }
  if (run.at("options").at("method") != "guided" || method.empty()) return;
  json old = json::from_cbor(method);
  json& data = old.at("data");
  data["outputs"] = data.at("states");
  data["partners"] = data.at("twins");
  const json& start = run.at("options").at("start");
  method = json::to_cbor(
      {{"phase", Phase::kIdentify},
       {"data", data},
       {"excitation", old.at("excitation")},
       {"bursts", old.at("bursts")},
       {"kept_up", old.at("bursts").at("policy")},
       {"on_users_start", !start.is_null() && progress.at("best") == start},
       {"time_limit", old.at("time_limit")}});
}

}  // namespace nlq
