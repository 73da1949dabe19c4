#include "common/controller.h"

#include <utility>

#include "common/episodes.h"
#include "common/expression.h"
#include "common/features.h"
#include "common/lists.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

absl::StatusOr<Nodes> UpdateOperand(const Description& plant,
                                    const Names& terms, const Names& memory,
                                    Graph& graph, const Nodes& z,
                                    const Nodes& y, const Nodes& u) {
  NLQ_ASSIGN_OR_RETURN(
      const Nodes values,
      ParseBasis(terms, Join(plant.Names(), memory), Join(y, u, z), graph));
  return Join(Deviations(plant, y, graph), z, graph.Shift(u, -1, plant.trim),
              values);
}

absl::Status ValidateMemory(const Description& plant, const Memory& memory) {
  NLQ_RETURN_IF_ERROR(Validate(memory, plant));
  Graph graph;
  return Within("terms", UpdateOperand(plant, memory.terms, memory.names, graph,
                                       graph.Inputs(0, memory.size()),
                                       graph.Inputs(1, plant.n()),
                                       graph.Inputs(2, plant.p()))
                             .status());
}

}  // namespace

const std::vector<double>& Entries(const Policy& policy, Block block) {
  if (block == Block::kGains) return policy.gains;
  return block == Block::kUpdate ? policy.memory.update : policy.memory.start;
}

std::vector<double>& Entries(Policy& policy, Block block) {
  return const_cast<std::vector<double>&>(
      Entries(std::as_const(policy), block));
}

BlockProduct ConstantBlocks(const Policy& policy) {
  return [policy](Graph& graph, Block block, const Nodes& operand) {
    return graph.MultiplyDense(Entries(policy, block), operand);
  };
}

absl::StatusOr<Controller> Controller::Create(const Description& plant,
                                              const Policy& policy,
                                              BlockProduct product) {
  const Memory& memory = policy.memory;
  if (memory != Memory()) {
    NLQ_RETURN_IF_ERROR(Within("memory", ValidateMemory(plant, memory)));
  }
  Graph trial;
  NLQ_RETURN_IF_ERROR(AddFeatures(plant, policy.basis,
                                  trial.Inputs(0, plant.n()), trial,
                                  memory.names, trial.Inputs(1, memory.size()))
                          .status());
  System system{.states = memory.size()};
  system.output = [&plant, product, basis = policy.basis, names = memory.names](
                      Graph& graph, const Nodes& z, const Nodes& y) {
    Nodes u = product(graph, Block::kGains,
                      *AddFeatures(plant, basis, y, graph, names, z));
    for (int k = 0; k < plant.p(); ++k) {
      u[k] = graph.Sub(graph.Constant(plant.trim[k]), u[k]);
    }
    return u;
  };
  system.next = [&plant, product, terms = memory.terms, names = memory.names](
                    Graph& graph, const Nodes& z, const Nodes& y,
                    const Nodes& u) {
    if (names.empty()) return Nodes();
    return product(graph, Block::kUpdate,
                   *UpdateOperand(plant, terms, names, graph, z, y, u));
  };
  return Controller(plant, std::move(system), std::move(product));
}

Nodes Controller::Start(Graph& graph, const Nodes& outputs) const {
  if (memory_size() == 0) return {};
  return product_(
      graph, Block::kStart,
      Join(Deviations(*plant_, outputs, graph), Nodes{graph.Constant(1)}));
}

Controller::Step Controller::Respond(Graph& graph, const Nodes& memory,
                                     const Nodes& outputs,
                                     const Nodes& excitation) const {
  Step step{.requested = system_.output(graph, memory, outputs)};
  if (excitation.empty()) {
    step.applied = Limit(graph, step.requested);
  } else {
    step.applied = Limit(graph, graph.AddScaled(step.requested, 1, excitation));
    step.requested = step.applied;
  }
  step.memory = system_.next(graph, memory, outputs, step.applied);
  return step;
}

Nodes Controller::Follow(Graph& graph, const Nodes& memory,
                         const Nodes& outputs, const Nodes& requested) const {
  return system_.next(graph, memory, outputs, Limit(graph, requested));
}

Nodes Controller::Limit(Graph& graph, Nodes action) const {
  const Bounds& limit = plant_->action_limit;
  for (int k = 0; k < plant_->p(); ++k) {
    action[k] = graph.Clip(action[k], limit.min[k], limit.max[k]);
  }
  return action;
}

LoopStep Connect(Graph& graph, const System& plant,
                 const Controller& controller, const Nodes& state,
                 const Nodes& memory, const Nodes& noise) {
  LoopStep step{.outputs = plant.output(graph, state, noise)};
  step.control = controller.Respond(graph, memory, step.outputs);
  step.next = plant.next(graph, state, noise, step.control.applied);
  return step;
}

}  // namespace nlq
