#include "common/features.h"

#include <utility>

#include "common/compute/tape.h"
#include "common/controller.h"
#include "common/episodes.h"
#include "common/expression.h"
#include "common/functions.h"
#include "common/lists.h"

namespace nlq {

Nodes Deviations(const Description& plant, const Nodes& x, Graph& graph) {
  Nodes deviations = graph.Shift(x, -1, plant.setpoint);
  for (const int i : plant.angles) deviations[i] = Wrap(graph, deviations[i]);
  return deviations;
}

absl::StatusOr<Nodes> AddFeatures(const Description& plant,
                                  std::span<const std::string> basis,
                                  const Nodes& x, Graph& graph,
                                  const std::vector<std::string>& names,
                                  const Nodes& z) {
  NLQ_ASSIGN_OR_RETURN(
      const Nodes phi,
      ParseBasis(basis, Join(plant.states, names), Join(x, z), graph));
  return Join(Deviations(plant, x, graph), phi);
}

absl::StatusOr<std::vector<double>> EvaluateFeatures(
    const Description& plant, std::span<const std::string> basis,
    std::span<const double> states) {
  Graph graph;
  NLQ_ASSIGN_OR_RETURN(
      const Nodes psi,
      AddFeatures(plant, basis, graph.Inputs(0, plant.n()), graph));
  const Tape tape(graph, {psi});
  const int count = static_cast<int>(states.size() / plant.n());
  Tiles in(plant.n(), count);
  Tiles out(static_cast<int>(psi.size()), count);
  in.Read(states);
  for (int k = 0; k < in.tile_count(); ++k) {
    tape.Run({in.tile(k)}, {out.tile(k)});
  }
  std::vector<double> features(psi.size() * count);
  out.Write(features);
  return features;
}

absl::StatusOr<std::vector<double>> ReplayFeatures(
    const Description& plant, const Policy& policy,
    std::span<const double> outputs, std::span<const double> actions) {
  const size_t steps = outputs.size() / plant.n();
  NLQ_RETURN_IF_ERROR(ExpectSize("outputs", steps * plant.n(), outputs.size()));
  NLQ_RETURN_IF_ERROR(ExpectSize("actions", steps * plant.p(), actions.size()));
  if (policy.memory == Memory()) {
    return EvaluateFeatures(plant, policy.basis, outputs);
  }
  NLQ_ASSIGN_OR_RETURN(
      const Controller controller,
      Controller::Create(plant, policy, ConstantBlocks(policy)));
  Graph graph;
  const Nodes y = graph.Inputs(0, plant.n());
  const Nodes z = graph.Inputs(1, controller.memory_size());
  const Nodes u = graph.Inputs(2, plant.p());
  NLQ_ASSIGN_OR_RETURN(
      const Nodes psi,
      AddFeatures(plant, policy.basis, y, graph, policy.memory.names, z));
  const Tape start(graph, {controller.Start(graph, y)});
  const Tape step(graph, {psi, controller.Follow(graph, z, y, u)});

  Tiles output(plant.n(), 1);
  Tiles action(plant.p(), 1);
  Tiles memory(controller.memory_size(), 1);
  Tiles next = memory;
  Tiles row(static_cast<int>(psi.size()), 1);
  std::vector<double> features(steps * psi.size());
  for (size_t t = 0; t < steps; ++t) {
    output.Read(outputs.subspan(t * plant.n()));
    action.Read(actions.subspan(t * plant.p()));
    if (t == 0) start.Run({output.tile(0)}, {memory.tile(0)});
    step.Run({output.tile(0), memory.tile(0), action.tile(0)},
             {row.tile(0), next.tile(0)});
    row.Write(std::span(features).subspan(t * psi.size()));
    std::swap(memory, next);
  }
  return features;
}

}  // namespace nlq
