#include "client/report/analysis.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "client/analyse/stability.h"

namespace nlq {
namespace {

using Json = nlohmann::ordered_json;

Json Finite(double value) {
  return std::isfinite(value) ? Json(value) : Json();
}

Json Rows(const Matrix& matrix) {
  Json rows = Json::array();
  for (Index i = 0; i < matrix.rows(); ++i)
    rows.push_back(ToRows(matrix.row(i)));
  return rows;
}

Json Values(const Margins& margins, double dt) {
  return {{"gain_margin_db", Finite(margins.gain())},
          {"gain_fall_db", Finite(margins.gain_fall)},
          {"gain_rise_db", Finite(margins.gain_rise)},
          {"phase_margin_deg", Finite(margins.phase)},
          {"delay_margin", Finite(margins.delay * dt)},
          {"disk_margin", Finite(margins.disk)},
          {"peak_sensitivity", Finite(margins.peak_sensitivity)}};
}

Json ToJson(const Margins& margins, const std::optional<MarginRange>& range,
            double dt) {
  Json json = Values(margins, dt);
  json["range"] = nullptr;
  if (!range) return json;
  Json least = Values(range->worst, dt);
  Json most = Values(range->best, dt);
  most["gain_margin_db"] = Finite(range->most_gain);
  std::swap(least["peak_sensitivity"], most["peak_sensitivity"]);
  for (const auto& [key, value] : least.items())
    json["range"][key] = Json::array({value, most[key]});
  return json;
}

// The slowest first. Each is exp(s dt) for a pole s in continuous time.
void AddPoles(const Review& review, double dt, Json& json) {
  const ComplexVector poles = review.sensitivity.loop().poles();
  for (const char* key : {"poles", "damping", "natural_frequencies"})
    json[key] = Json::array();
  for (const int k : LargestFirst(poles.cwiseAbs())) {
    // Complex arithmetic leaves a real pole a little off the axis.
    const Complex pole(poles[k].real(),
                       std::abs(poles[k].imag()) < 1e-10 ? 0 : poles[k].imag());
    const Complex s = std::log(pole);
    json["poles"].push_back({pole.real(), pole.imag()});
    json["damping"].push_back(s == 0.0 ? 0 : -std::cos(std::arg(s)));
    json["natural_frequencies"].push_back(Finite(std::abs(s) / dt));
  }
}

Json ToJson(const ActuatorReview& actuator, const std::string& name,
            double dt) {
  Json json = {{"name", name}};
  json.update(ToJson(actuator.margins, actuator.range, dt));
  json["crossovers"] = Json::array();
  for (const auto [kind, frequency, change] : actuator.crossovers) {
    json["crossovers"].push_back(
        {{"frequency", frequency / dt},
         {kind == Crossover::kGainMargin ? "gain_db" : "phase_deg", change}});
  }
  return json;
}

Json ToJson(const StepResponse& step, const Description& plant, double dt) {
  constexpr const char* kKinds[] = {"reference", "setpoint", "load"};
  const bool load = step.kind == StepResponse::kLoad;
  return {{"kind", kKinds[step.kind]},
          {"input", (load ? plant.actions : plant.states)[step.input]},
          {"output", plant.states[step.output]},
          {"peak", step.peak},
          {"overshoot", Finite(step.overshoot.value_or(NAN))},
          {"settling_time",
           step.settling_steps ? Json(*step.settling_steps * dt) : Json()},
          {"final_error", step.final_value - step.target}};
}

}  // namespace

Json AnalysisToJson(const Review& review,
                    const std::vector<StepResponse>& steps) {
  const Description& plant = review.model.plant;
  const double dt = plant.dt > 0 ? plant.dt : 1;
  Json json = {{"plant_id", plant.plant_id},
               {"stable", review.sensitivity.stable()}};
  json.update(ToJson(review.margins, review.range, dt));
  json["range_plants"] = review.plants;
  json["plant_varies"] = review.plant_varies;
  AddPoles(review, dt, json);
  json["marginal_poles"] = review.sensitivity.marginal_poles();
  for (int j = 0; j < plant.p(); ++j)
    json["actuators"].push_back(
        ToJson(review.actuators[j], plant.actions[j], dt));
  json["steps"] = Json::array();
  for (const StepResponse& step : steps)
    json["steps"].push_back(ToJson(step, plant, dt));
  json["model"] = {{"A", Rows(review.plant.a)},
                   {"B", Rows(review.plant.b)},
                   {"C", Rows(review.plant.c)},
                   {"D", Rows(review.plant.d)},
                   {"dt", plant.dt > 0 ? Json(plant.dt) : Json()}};
  return json;
}

std::vector<StepResponse> StepsOf(const Review& review, int most) {
  if (!review.sensitivity.stable()) return {};
  // A marginal pole would make it drift in a longer time.
  return StepResponses(review.model, review.loop,
                       review.sensitivity.marginal_poles() > 0
                           ? review.horizon
                           : LongHorizon(review.horizon),
                       most);
}

}  // namespace nlq
