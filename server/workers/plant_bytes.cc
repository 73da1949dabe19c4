#include "server/workers/plant_bytes.h"

#include <nlohmann/json.hpp>

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& list, const std::optional<Value>& value) {
    list = value ? json::array({*value}) : json::array();
  }
  static void from_json(const json& list, std::optional<Value>& value) {
    if (!list.empty()) value = list[0].get<Value>();
  }
};

namespace nlq {

using Json = nlohmann::json;

// Every node goes, needed or not, so that each keeps its number. The numbers
// decide which products are fused, and so how they round.
static void to_json(Json& json, const Formula& formula) {
  const Graph& graph = formula.graph();
  Json nodes = Json::array();
  for (Node node = 0; node < graph.size(); ++node) {
    const auto& [op, a, b, constant] = graph[node];
    if (op != Op::kProductRow) {
      nodes.push_back({op, a, b, constant});
    } else if (b == 0) {
      nodes.push_back({op, graph.product(a).matrix, graph.product(a).operand});
    }
  }
  json = Json::array({std::move(nodes), formula.results()});
}

static void from_json(const Json& json, Formula& formula) {
  auto graph = std::make_shared<Graph>();
  for (const Json& node : json[0]) {
    const auto op = node[0].get<Op>();
    if (op == Op::kConstant) {
      graph->Constant(node[3]);
    } else if (op == Op::kInput) {
      graph->Input(node[1], node[2]);
    } else if (op == Op::kProductRow) {
      graph->MultiplyDense(node[1].get<std::vector<double>>(), node[2]);
    } else {
      graph->Apply(op, node[1], node[2]);
    }
  }
  formula = {std::move(graph), json[1]};
}

static void to_json(Json& json, const PortableTape& tape) {
  json = tape.source();
}

static void from_json(const Json& json, PortableTape& tape) {
  const auto source = json.get<Formula>();
  tape = {source.graph(), source.results()};
}

// A struct as the list of its members. A binding must name them all, so one
// that is added and forgotten here stops the build.
#define NLQ_AS_LIST(Type, ...)                           \
  static void to_json(Json& json, const Type& value) {   \
    const auto& [__VA_ARGS__] = value;                   \
    json = Json::array({__VA_ARGS__});                   \
  }                                                      \
  static void from_json(const Json& json, Type& value) { \
    auto& [__VA_ARGS__] = value;                         \
    ReadList(json, __VA_ARGS__);                         \
  }

template <typename... Members>
static void ReadList(const Json& list, Members&... members) {
  size_t index = 0;
  (list[index++].get_to(members), ...);
}

NLQ_AS_LIST(Bounds, min, max)
NLQ_AS_LIST(Description, id, name, states, actions, basis, horizon, dt,
            setpoint, trim, action_limit, state_limit, replayable, max_episodes,
            accepts_starts, has_rollout, has_memory, angles, has_perturbation)
NLQ_AS_LIST(SignalRecord, times, values)
NLQ_AS_LIST(Exogenous::Random, row, renewal)
NLQ_AS_LIST(Exogenous::Recorded, row, recording)

static void to_json(Json& json, const Exogenous& exogenous) {
  json = Exogenous::Members(exogenous);
}

static void from_json(const Json& json, Exogenous& exogenous) {
  std::apply([&](auto&... members) { ReadList(json, members...); },
             Exogenous::Members(exogenous));
}

NLQ_AS_LIST(ActuatorLimits, largest_move, whole_delay, part_delay)
NLQ_AS_LIST(StartDistribution, shape, spread, given)
NLQ_AS_LIST(Sensors, names, outputs, states, setpoint, basis, noise_std,
            resolution, angles)
NLQ_AS_LIST(PlantSpec, description, exogenous, actuators, initial_state, cost,
            noise_std, sensors)
NLQ_AS_LIST(Wiring, outputs, inputs, states, state_outputs, input_actions,
            feeds, start_feeds, step_feeds)
NLQ_AS_LIST(WiredPlant, spec, wiring)

// CBOR, unlike JSON, carries infinities.
std::string Serialise(const WiredPlant& plant) {
  std::string bytes;
  Json::to_cbor(plant, bytes);
  return bytes;
}

WiredPlant DeserialiseWiredPlant(const std::string& bytes) {
  return Json::from_cbor(bytes).get<WiredPlant>();
}

}  // namespace nlq
