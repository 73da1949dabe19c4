#include "server/actuators.h"

#include <algorithm>
#include <set>

namespace nlq {

std::vector<Stretch> Stretches(const std::vector<ActuatorLimits>& actuators) {
  std::set<double> ends = {1};
  for (const ActuatorLimits& actuator : actuators) {
    if (actuator.part_delay > 0) ends.insert(actuator.part_delay);
  }
  std::vector<Stretch> stretches;
  double begin = 0;
  for (const double end : ends) {
    Stretch& stretch = stretches.emplace_back(Stretch{begin, end});
    for (int i = 0; i < std::ssize(actuators); ++i) {
      stretch.rows.push_back(
          begin < actuators[i].part_delay ? i : LateRow(actuators, i));
    }
    begin = end;
  }
  return stretches;
}

int LateRow(const std::vector<ActuatorLimits>& actuators, int i) {
  const auto splits = [](const ActuatorLimits& one) {
    return one.part_delay > 0;
  };
  if (!splits(actuators[i])) return i;
  return static_cast<int>(
      std::ssize(actuators) +
      std::count_if(actuators.begin(), actuators.begin() + i, splits));
}

Actuation::Actuation(Graph& graph, const Description& plant,
                     const std::vector<ActuatorLimits>& actuators,
                     const Nodes& requested, int history_bank)
    : bank(history_bank), drive(plant.p()) {
  const std::vector<double> resting = RestingActions(plant);
  for (int i = 0; i < plant.p(); ++i) {
    const auto [largest_move, whole_delay, part_delay] = actuators[i];
    Node action = graph.Clip(requested[i], plant.action_limit.min[i],
                             plant.action_limit.max[i]);
    if (std::isfinite(largest_move)) {
      const Node before = Remember(graph, action, resting[i]);
      const Node move = graph.Constant(largest_move);
      action = graph.Apply(Op::kMax, action, graph.Sub(before, move));
      action = graph.Apply(Op::kMin, action, graph.Add(before, move));
      next_history.back() = action;
    }
    for (int k = 0; k < whole_delay; ++k) {
      action = Remember(graph, action, resting[i]);
    }
    if (part_delay > 0) {
      drive.push_back(action);
      action = Remember(graph, action, resting[i]);
    }
    drive[i] = action;
  }
}

Node Actuation::Remember(Graph& graph, Node node, double first) {
  next_history.push_back(node);
  first_history.push_back(first);
  return graph.Input(bank, static_cast<int>(next_history.size()) - 1);
}

std::vector<double> RestingActions(const Description& plant) {
  std::vector<double> resting(plant.p());
  for (int i = 0; i < plant.p(); ++i) {
    resting[i] = std::clamp(plant.trim[i], plant.action_limit.min[i],
                            plant.action_limit.max[i]);
  }
  return resting;
}

}  // namespace nlq
