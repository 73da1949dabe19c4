#include "common/description.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/episodes.h"
#include "common/expression.h"
#include "common/limits.h"

namespace nlq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

absl::Status CompleteList(const std::string& what, size_t size, double absent,
                          std::vector<double>& values) {
  if (values.empty()) values.assign(size, absent);
  NLQ_RETURN_IF_ERROR(ExpectSize(what.c_str(), size, values.size()));
  for (const double value : values) {
    if (!std::isfinite(value) && value != absent) {
      return BadInput(what, ": expected a finite number, got ", value);
    }
  }
  return absl::OkStatus();
}

absl::Status CompleteBounds(const std::string& what,
                            const std::vector<std::string>& names,
                            Bounds& bounds) {
  NLQ_RETURN_IF_ERROR(
      CompleteList(what + " min", names.size(), -kInfinity, bounds.min));
  NLQ_RETURN_IF_ERROR(
      CompleteList(what + " max", names.size(), kInfinity, bounds.max));
  for (size_t i = 0; i < names.size(); ++i) {
    if (bounds.min[i] > bounds.max[i]) {
      return BadInput(what, ": the min of '", names[i], "', ", bounds.min[i],
                      ", is above its max, ", bounds.max[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status ExpectWithin(const char* what, int64_t value, int least,
                          int most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return BadInput(what, ": expected ", least, " to ", most, ", got ", value);
}

}  // namespace

Bounds Bounds::Unlimited(int size) {
  return {std::vector(size, -kInfinity), std::vector(size, kInfinity)};
}

std::vector<std::string> Description::Names() const {
  std::vector<std::string> names = states;
  names.append_range(actions);
  return names;
}

std::vector<std::string> Description::AngleNames() const {
  std::vector<std::string> names;
  for (const int i : angles) names.push_back(states[i]);
  return names;
}

bool IsSamePlant(Description a, const Description& b) {
  a.has_rollout = b.has_rollout;
  a.has_memory = b.has_memory;
  a.has_perturbation = b.has_perturbation;
  return a == b;
}

absl::Status Complete(Description& plant) {
  NLQ_RETURN_IF_ERROR(ExpectWithin("states", plant.n(), 1, kMaxStates));
  NLQ_RETURN_IF_ERROR(ExpectWithin("actions", plant.p(), 1, kMaxActions));
  NLQ_RETURN_IF_ERROR(ExpectWithin("horizon", plant.horizon, 0, kMaxHorizon));
  NLQ_RETURN_IF_ERROR(ExpectWithin("max_episodes", plant.max_episodes, 0,
                                   std::numeric_limits<int>::max()));
  if (!std::isfinite(plant.dt) || plant.dt < 0) {
    return BadInput("dt: expected a positive number, got ", plant.dt);
  }
  int least = 0;
  for (const int angle : plant.angles) {
    NLQ_RETURN_IF_ERROR(ExpectWithin("angles", angle, least, plant.n() - 1));
    least = angle + 1;
  }
  NLQ_RETURN_IF_ERROR(ValidateNames(plant.Names()));
  Graph graph;
  NLQ_RETURN_IF_ERROR(
      ParseBasis(plant.basis, plant.states, graph.Inputs(0, plant.n()), graph)
          .status());
  NLQ_RETURN_IF_ERROR(CompleteList("setpoint", plant.n(), 0, plant.setpoint));
  NLQ_RETURN_IF_ERROR(CompleteList("trim", plant.p(), 0, plant.trim));
  NLQ_RETURN_IF_ERROR(
      CompleteBounds("action_limit", plant.actions, plant.action_limit));
  return CompleteBounds("state_limit", plant.states, plant.state_limit);
}

}  // namespace nlq
