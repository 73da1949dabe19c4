#include "client/report/review_data.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "client/report/analysis.h"
#include "client/report/page_data.h"
#include "client/report/replay.h"
#include "client/run/summary.h"
#include "common/lists.h"

namespace nlq {
namespace {

using nlohmann::json;

constexpr int kBodePoints = 120;
constexpr int kMostSteps = 12;  // Of each kind.

// Evenly on a logarithmic axis, and wherever a resonance or a crossover is.
std::vector<double> BodeFrequencies(const Review& review,
                                    const ActuatorReview& actuator) {
  const Sensitivity& sensitivity = review.sensitivity;
  std::vector<double> frequencies = sensitivity.frequencies();
  const double highest = frequencies.back();
  double lowest = std::min(
      highest / 100, std::max(frequencies[1] / 3,
                              (sensitivity.marginal_poles() > 0 ? 0.5 : 0.1) /
                                  review.horizon));
  for (const Crossover& crossover : actuator.crossovers) {
    frequencies.push_back(crossover.frequency);
    if (crossover.frequency > 0)
      lowest = std::min(lowest, crossover.frequency / 3);
  }
  std::erase_if(frequencies,
                [&](double frequency) { return frequency <= lowest; });
  for (int k = 0; k < kBodePoints / 2; ++k)
    frequencies.push_back(lowest *
                          std::pow(highest / lowest, 2.0 * k / kBodePoints));
  std::ranges::sort(frequencies);
  return frequencies;
}

json Bode(const Review& review, int actuator) {
  const double dt = review.model.plant.dt > 0 ? review.model.plant.dt : 1;
  const auto decibels = [](Complex value) {
    return Rounded(20 * std::log10(std::abs(value) + 1e-15));
  };
  json bode;
  std::vector<double> phases;
  double nearest = INFINITY;  // Of the loop to -1, and its phase there.
  double phase_there = 0;
  for (const double frequency :
       BodeFrequencies(review, review.actuators[actuator])) {
    const Complex s = review.sensitivity.At(frequency, actuator);
    const Complex nichols = review.sensitivity.Nichols(frequency, actuator);
    const double last = phases.empty() ? -180 : phases.back();
    phases.push_back(last + std::remainder(nichols.imag() - 180 - last, 360));
    if (1 / std::abs(s) < nearest) {
      nearest = 1 / std::abs(s);
      phase_there = phases.back();
    }
    bode["frequency"].push_back(Rounded(frequency / dt));
    bode["magnitude"].push_back(decibels((1.0 - s) / s));
    bode["sensitivity"].push_back(decibels(s));
    bode["complementary"].push_back(decibels(1.0 - s));
  }
  const double turns = 360 * std::round((phase_there + 180) / 360);
  for (const double phase : phases)
    bode["phase"].push_back(Rounded(phase - turns));
  return bode;
}

void Truncate(json& list, int most) {
  if (std::ssize(list) > most) list.erase(list.begin() + most, list.end());
}

std::string Form(const Model& model) {
  std::string form =
      absl::StrCat("It was fitted to ", WithCommas(model.rows), " steps. ",
                   model.equations.hidden ? "It has hidden states"
                                          : "Its state is the outputs");
  std::vector<std::string> terms =
      model.equations.hidden ? std::vector<std::string>() : model.plant.basis;
  for (const Term& term : model.terms()) {
    if (!term.empty()) terms.push_back(ToExpression(term));
  }
  if (terms.empty()) return form + ", and it has found no nonlinear terms.";
  constexpr ptrdiff_t kMostNamed = 8;
  const ptrdiff_t more = std::max<ptrdiff_t>(0, std::ssize(terms) - kMostNamed);
  return absl::StrCat(
      form, ", and its nonlinear terms are: ",
      absl::StrJoin(Slice(terms, 0, std::ssize(terms) - more), "; "),
      more > 0 ? absl::StrCat("; and ", more, " more.") : ".");
}

// The squares, then the products that matter.
json Weights(const Model& model) {
  const Description& plant = model.plant;
  const int n = plant.n();
  const int p = plant.p();
  Matrix weights = model.cost.quadratic.weights;
  if (model.equations.hidden) {
    weights =
        Above(Beside(model.output_weights, Matrix::Zero(n, p)),
              Beside(Matrix::Zero(p, n), weights.bottomRightCorner(p, p)));
  }
  const Vector scale =
      Above(model.linear.scale.head(n), model.linear.scale.tail(p));
  const Matrix shares =
      (scale.asDiagonal() * weights * scale.asDiagonal()).cwiseAbs();
  const std::vector<std::string> names = plant.Names();
  json rows = json::array();
  for (int i = 0; i < n + p; ++i) {
    const bool seen = shares(i, i) > 1e-9 * shares.maxCoeff();
    rows.push_back(
        {Shortened(names[i]) + "²", seen ? Rounded(weights(i, i)) : 0});
  }
  for (int i = 0; i < n + p; ++i) {
    for (int j = i + 1; j < n + p; ++j) {
      if (!(shares(i, j) > 1e-3 * shares.maxCoeff())) continue;
      rows.push_back({Shortened(names[i]) + " · " + Shortened(names[j]),
                      Rounded(2 * weights(i, j))});
    }
  }
  return rows;
}

std::string WeightsNote(const Model& model) {
  const char* const terms =
      "Each name stands for its distance from the setpoint or the trim. ";
  if (model.equations.hidden) {
    return absl::StrCat(terms,
                        "The cost may also weigh hidden states and moves of "
                        "the actions, so these are approximate.");
  }
  if (model.cost.shape)
    return absl::StrCat(
        terms, "The cost isn't quadratic; this is the nearest that is.");
  return absl::StrCat(terms, model.cost.quadratic.exact
                                 ? "They fit the plant's costs to rounding."
                                 : "They are a least-squares fit.");
}

}  // namespace

json LoopData(const Review& review, int numbers) {
  const std::vector<StepResponse> steps =
      StepsOf(review, std::clamp(numbers / 8 / kFewestPoints, 1, kMostSteps));
  json data = AnalysisToJson(review, steps);
  data.erase("model");
  data.erase("plant_id");
  Truncate(data["actuators"], std::max(1, numbers / 10 / kBodePoints));
  for (int j = 0; j < std::ssize(data["actuators"]); ++j) {
    json& actuator = data["actuators"][j];
    actuator["name"] = Shortened(actuator["name"]);
    actuator["bode"] = Bode(review, j);
  }
  for (size_t k = 0; k < steps.size(); ++k) {
    json& step = data["steps"][k];
    const int stride = StrideFor(steps[k].values.size(),
                                 numbers / 4 / static_cast<int>(steps.size()));
    step.update({{"input", Shortened(step["input"])},
                 {"output", Shortened(step["output"])},
                 {"target", steps[k].target},
                 {"stride", stride},
                 {"values", Thinned(steps[k].values, stride)}});
  }
  data["plant_poles"] = json::array();
  for (const Complex pole : TransferMatrix(review.plant).poles())
    data["plant_poles"].push_back({Rounded(pole.real()), Rounded(pole.imag())});
  for (const char* key :
       {"poles", "damping", "natural_frequencies", "plant_poles"})
    Truncate(data[key], std::max(2, numbers / 40));
  return data;
}

json ModelData(const Model& model, const Recording& recording, int numbers) {
  const Description& plant = model.plant;
  const Replay replay = ReplayOn(model, recording);
  const int stride = StrideFor(replay.first_steps, numbers / 3 / plant.n());
  json data = {{"form", Shortened(Form(model), 600)},
               {"weights", Weights(model)},
               {"weightsNote", WeightsNote(model)},
               {"stride", stride},
               {"outputs", json::array()}};
  Truncate(data["weights"], std::max(2, numbers / 20));
  if (replay.first_steps == 0) return data;
  const Vector sizes = ColumnRms(replay.measured);
  const Vector errors = ColumnRms(replay.simulated - replay.measured);
  const Vector residuals = ColumnRms(replay.residuals);
  for (int i = 0; i < std::min(plant.n(), numbers / 3 / kFewestPoints); ++i) {
    if (replay.given[i]) continue;
    const auto first = [&](const Matrix& rows) {
      return Thinned(ToRows(rows.col(i).head(replay.first_steps)), stride);
    };
    data["outputs"].push_back(
        {{"name", Shortened(plant.states[i])},
         {"rest", plant.setpoint[i]},
         {"errors",
          {Rounded(sizes[i]), Rounded(errors[i]), Rounded(residuals[i])}},
         {"measured", first(replay.measured)},
         {"simulated", first(replay.simulated)}});
  }
  return data;
}

}  // namespace nlq
