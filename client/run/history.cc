#include "client/run/history.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "client/policy_file.h"

namespace nlq {

using Json = nlohmann::ordered_json;

std::string HistoryLine(const RunState& state, const Policy& policy,
                        const std::optional<Estimate>& cost) {
  Json line = {{"iteration", state.iterates},
               {"plant_steps", state.plant_steps()},
               {"cost", cost ? Json(cost->mean) : Json()},
               {"standard_error", cost ? Json(cost->standard_error) : Json()}};
  line.update(GainsToJson(state.plant, policy));
  if (policy.basis != state.plant.basis) line["basis"] = policy.basis;
  return line.dump() + '\n';
}

absl::StatusOr<std::vector<CurvePoint>> ReadCurve(
    const std::filesystem::path& history) {
  std::ifstream file(history);
  if (!file) return BadInput(history.string(), " can't be read");
  std::vector<CurvePoint> curve;
  std::string text;
  // A last line with no end is one that a run is still writing.
  for (int number = 1; std::getline(file, text) && !file.eof(); ++number) {
    try {
      const Json line = Json::parse(text);
      if (line.at("cost").is_null()) continue;
      const Json& error = line.at("standard_error");
      const Estimate cost{line.at("cost"),
                          error.is_null() ? 0 : error.get<double>()};
      if (curve.empty() || curve.back().cost.mean != cost.mean) {
        curve.push_back({line.at("plant_steps"), cost});
      }
    } catch (const Json::exception&) {
      return BadInput(history.string(), ":", number,
                      ": not a line of a history");
    }
  }
  return curve;
}

}  // namespace nlq
