#include "server/file/cost_keys.h"

#include <algorithm>

#include "common/functions.h"

namespace nlq {
namespace {

// The same angle, within half a turn of `centre`.
Node Around(Graph& graph, Node angle, double centre) {
  const Node middle = graph.Constant(centre);
  return graph.Add(middle, Wrap(graph, graph.Sub(angle, middle)));
}

// What a cost reads. It sees each angle on the side of the seam where the
// setpoint lies, so that their difference is the shorter way round.
Instant CostInputs(Graph& graph, const PlantSpec& spec) {
  const Description& plant = spec.description;
  Instant at{graph.Inputs(Instant::kStates, plant.n()),
             graph.Inputs(Instant::kApplied, plant.p()),
             graph.Inputs(Instant::kExogenous, spec.exogenous.rows()),
             graph.Inputs(Instant::kRequested, plant.p()),
             graph.Inputs(Instant::kPrevious, plant.p())};
  for (const int i : spec.description.angles) {
    at.states[i] = Around(graph, at.states[i], plant.setpoint[i]);
  }
  return at;
}

// Outputs may be named too, and are then free of noise and rounding.
void OfferOutputs(const Quantities& outputs, const Sensors& sensors,
                  Vocabulary& words) {
  for (int i = 0; i < std::ssize(outputs.names); ++i) {
    const std::string& name = outputs.names[i];
    const Node node = outputs.nodes[i];
    words.Offer(name, node);
    if (words.Find(name) != node || !std::ranges::count(sensors.angles, i)) {
      continue;
    }
    words.Redefine(name, Around(words.graph(), node, sensors.setpoint[i]),
                   Vocabulary::Use::kCost);
  }
}

absl::Status ReadCostExpression(const Section& file, const Field& field,
                                Vocabulary& words, PlantSpec& spec) {
  for (const char* key : {"Q", "R", "N"}) {
    if (const auto weight = file.Find(key)) {
      return weight->Error("'cost' stands in place of Q, R and N; keep one");
    }
  }
  NLQ_ASSIGN_OR_RETURN(const Node cost,
                       words.Parse(field, Vocabulary::Use::kCost));
  const auto graph = std::make_shared<Graph>();
  spec.cost = {graph,
               words.Compile({cost}).AddTo(*graph, CostInputs(*graph, spec))};
  return absl::OkStatus();
}

}  // namespace

bool HasCost(const Section& file) {
  return file.Find("cost") || file.Find("Q") || file.Find("R") ||
         file.Find("N");
}

absl::Status ExpectCost(const Section& file) {
  if (HasCost(file)) return absl::OkStatus();
  return file.field().Error("the key 'Q' is missing: give Q and R, or 'cost'");
}

Formula QuadraticCost(const CostWeights& weights, const Formula& weighed,
                      std::span<const double> centre, const PlantSpec& spec) {
  const auto owned = std::make_shared<Graph>();
  Graph& graph = *owned;
  const Instant at = CostInputs(graph, spec);
  const Nodes dx = graph.Shift(weighed.AddTo(graph, at), -1, centre);
  const Nodes du = graph.Shift(at.requested, -1, spec.description.trim);
  const Node state_cost = graph.Dot(dx, graph.Multiply(weights.q, dx));
  const Node action_cost = graph.Dot(du, graph.Multiply(weights.r, du));
  Nodes cost = {graph.Add(state_cost, action_cost)};
  if (!weights.n.empty()) {
    cost = graph.AddScaled(cost, 2,
                           {graph.Dot(dx, graph.Multiply(weights.n, du))});
  }
  return {owned, cost};
}

absl::Status ReadCost(const Section& file, const Quantities& weighed,
                      const Quantities& outputs, Vocabulary& words,
                      PlantSpec& spec) {
  if (const auto cost = file.Find("cost")) {
    OfferOutputs(outputs, spec.sensors, words);
    return ReadCostExpression(file, *cost, words, spec);
  }
  if (!HasCost(file)) return absl::OkStatus();
  const Description& plant = spec.description;
  NLQ_ASSIGN_OR_RETURN(
      const CostWeights weights,
      ReadWeights(file, static_cast<int>(weighed.nodes.size()), plant.p()));
  Nodes nodes = weighed.nodes;
  for (const int angle : spec.sensors.angles) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i] != outputs.nodes[angle]) continue;
      nodes[i] = Around(words.graph(), nodes[i], plant.setpoint[i]);
    }
  }
  spec.cost =
      QuadraticCost(weights, words.Compile(nodes), plant.setpoint, spec);
  return absl::OkStatus();
}

}  // namespace nlq
