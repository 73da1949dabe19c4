#include "client/logs/model_file.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "client/identify/thresholds.h"
#include "client/logs/graph_text.h"
#include "common/exact_text.h"
#include "common/lists.h"

namespace nlq {
namespace {

using Strings = std::vector<std::string>;
using Entries = std::vector<std::pair<std::string, std::string>>;

constexpr Index kSampledStarts = 4096;

// YAML reads a JSON string as text, whatever it holds.
std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

std::string List(const Strings& items) {
  return absl::StrCat(
      "[",
      absl::StrJoin(items, ", ",
                    [](std::string* out, const std::string& item) {
                      *out += Quoted(item);
                    }),
      "]");
}

std::string List(const std::vector<double>& numbers) {
  return absl::StrCat("[",
                      absl::StrJoin(numbers, ", ",
                                    [](std::string* out, double number) {
                                      *out += std::isfinite(number)
                                                  ? ExactText(number)
                                                  : "null";
                                    }),
                      "]");
}

std::string Limit(const char* key, Bounds bounds, size_t size) {
  bounds.min.resize(size, -INFINITY);
  bounds.max.resize(size, INFINITY);
  if (bounds == Bounds::Unlimited(static_cast<int>(size))) return "";
  return absl::StrCat(key, ": {min: ", List(bounds.min),
                      ", max: ", List(bounds.max), "}\n");
}

std::string Map(const char* key, const Entries& entries) {
  std::string text = entries.empty() ? "" : absl::StrCat(key, ":\n");
  for (const auto& [name, value] : entries) {
    absl::StrAppend(&text, "  ", Quoted(name), ": ", Quoted(value), "\n");
  }
  return text;
}

// A start for names that none of the user's has.
std::string FreeStem(const Description& plant, std::string stem) {
  while (std::ranges::any_of(plant.Names(), [&](const std::string& name) {
    return name.starts_with(stem);
  })) {
    stem += "_";
  }
  return stem;
}

// Starts with the mean and the covariance of `sample`. Each state adds a draw
// for what the earlier ones leave open, which is uniform if it has no tails.
std::string Starts(const Strings& states, const Matrix& sample,
                   const std::string& stem) {
  constexpr double kKurtosisBetween = 2.4;  // A uniform's 1.8 and a normal's 3.
  const auto count = static_cast<double>(sample.rows());
  std::string parameters;
  Entries starts;
  std::vector<Vector> draws;
  for (Index i = 0; i < sample.cols(); ++i) {
    std::string start = ExactText(sample.col(i).mean());
    Vector left = sample.col(i).array() - sample.col(i).mean();
    const auto size = [&] { return left.norm() / std::sqrt(count); };
    const double rounding = 1e-9 * sample.col(i).cwiseAbs().maxCoeff();
    for (size_t k = 0; k < draws.size() && size() > rounding; ++k) {
      const double share = left.dot(draws[k]) / count;
      if (std::abs(share) < kIdentify.significant * size() / std::sqrt(count))
        continue;
      left -= share * draws[k];
      absl::StrAppend(&start, share < 0 ? " - " : " + ",
                      ExactText(std::abs(share)), "*", stem, k);
    }
    if (size() > rounding) {
      const std::string name = absl::StrCat(stem, draws.size());
      absl::StrAppend(&start, " + ", ExactText(size()), "*", name);
      draws.emplace_back(left / size());
      absl::StrAppend(&parameters, "  ", name,
                      draws.back().array().pow(4).mean() < kKurtosisBetween
                          ? ": {uniform: [-sqrt(3), sqrt(3)]}\n"
                          : ": {gaussian: [0, 1]}\n");
    }
    starts.emplace_back(states[i], start);
  }
  return absl::StrCat(parameters.empty() ? "" : "parameters:\n", parameters,
                      Map("initial_state", starts));
}

std::vector<double> Padded(std::vector<double> values, size_t size) {
  values.resize(size);
  return values;
}

// Without `weights`, the cost is the model's own.
std::string Format(const Model& model, const Description& plant,
                   const Matrix& starts, const std::optional<Vector>& weights) {
  const System system = model.AsSystem();
  const int size = system.states;
  Strings states = plant.states;
  const std::string hidden = FreeStem(plant, "hidden");
  for (int i = plant.n(); i < size; ++i) {
    states.push_back(absl::StrCat(hidden, i - plant.n()));
  }
  Graph graph;
  const Nodes inputs = graph.Inputs(0, size + plant.p());
  const Nodes state = Slice(inputs, 0, size);
  const Nodes action = Slice(inputs, size, plant.p());
  Nodes results =
      system.next(graph, state, Nodes(plant.n(), graph.Constant(0)), action);
  if (!weights) {
    Nodes charged = action;
    for (int k = 0; k < plant.p() && model.cost.quadratic.on_applied; ++k) {
      charged[k] = graph.Clip(action[k], plant.action_limit.min[k],
                              plant.action_limit.max[k]);
    }
    results.push_back(graph.Add(model.cost.Add(plant, state, charged, graph),
                                graph.Constant(model.cost.constant)));
  }
  const GraphText equations = SpellGraph(
      graph, results, Join(states, plant.actions), FreeStem(plant, "part"));

  std::string text =
      absl::StrCat("name: ", Quoted(plant.name), "\nstates: ", List(states),
                   "\nactions: ", List(plant.actions), "\n");
  const auto add = [&](const char* key, const std::string& value) {
    absl::StrAppend(&text, key, ": ", value, "\n");
  };
  if (size > plant.n()) add("outputs", List(plant.states));
  if (!plant.angles.empty()) add("angles", List(plant.AngleNames()));
  if (!plant.basis.empty()) add("basis", List(plant.basis));
  if (plant.dt > 0) add("dt", ExactText(plant.dt));
  if (plant.horizon > 0) add("horizon", ExactText(plant.horizon));
  add("setpoint", List(Padded(plant.setpoint, size)));
  add("trim", List(plant.trim));
  text += Limit("action_limit", plant.action_limit, plant.p());
  text += Limit("state_limit", plant.state_limit, size);
  if (weights) {
    add("Q", List(Padded(ToRows(weights->head(plant.n())), size)));
    add("R", List(ToRows(weights->tail(plant.p()))));
  } else {
    add("cost", Quoted(equations.outputs.back()));
  }
  if (model.noisy)
    add("noise_std", List(Padded(ToRows(model.noise_size), size)));
  Entries next;
  for (int i = 0; i < size; ++i)
    next.emplace_back(states[i], equations.outputs[i]);
  return absl::StrCat(text, Starts(states, starts, FreeStem(plant, "draw")),
                      Map("definitions", equations.definitions),
                      Map("next", next));
}

}  // namespace

std::string FormatModelFile(const Model& model, int horizon) {
  Description served = model.plant;
  served.horizon = horizon;
  served.state_limit = model.safe;
  // An angle's starts may lie on both sides of its seam.
  const Index n = served.n();
  Vector periods = model.equations.measured.periods;
  periods.conservativeResizeLike(Vector::Zero(n));
  for (const int i : served.angles) periods[i] = 2 * std::numbers::pi;
  Matrix starts = model.SampleStates(kSampledStarts, 1);
  starts.leftCols(n) =
      Unwrapped(Deviations(starts.leftCols(n), served.setpoint), periods)
          .rowwise() +
      ToVector(served.setpoint).transpose();
  return "# The model that nlq learn fitted. It holds only near the run's "
         "data.\n" +
         Format(model, served, starts, std::nullopt);
}

std::string FormatDynamicsFile(const Model& model, const Description& served,
                               const Matrix& states, const Vector& weights) {
  return "# The model that nlq identify fitted. It holds only near the log's "
         "data.\n"
         "# A log doesn't say what you want: set setpoint, trim, Q and R, and "
         "add\n"
         "# action_limit. The equations stay true when you do.\n" +
         Format(model, served, states, weights);
}

}  // namespace nlq
