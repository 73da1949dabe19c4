// The control law. Rollouts, the adjoint, linearisation and exported source all
// take it from here.
#pragma once

#include <cstdint>
#include <functional>

#include "common/description.h"
#include "common/policy.h"
#include "common/status.h"
#include "common/system.h"

namespace nlq {

// The matrices of a Policy: its gains, and its memory's update and start.
enum class Block : uint8_t { kGains, kUpdate, kStart };
inline constexpr Block kBlocks[] = {Block::kGains, Block::kUpdate,
                                    Block::kStart};

const std::vector<double>& Entries(const Policy& policy, Block block);
std::vector<double>& Entries(Policy& policy, Block block);

// Adds a block times `operand` to the graph. This is where a controller's
// parameters come in: as constants, from an input, or watched for a gradient.
using BlockProduct = std::function<Nodes(Graph&, Block, const Nodes& operand)>;

// With a copy of the policy's own matrices.
BlockProduct ConstantBlocks(const Policy& policy);

// A Policy as a System.
class Controller {
 public:
  struct Step {
    Nodes requested;
    Nodes applied;  // Held within the action limits.
    Nodes memory;   // For the next step.
  };

  // Checks the policy's expressions and the sizes of its memory, but doesn't
  // read its gains. `plant` must outlive the controller.
  static absl::StatusOr<Controller> Create(const Description& plant,
                                           const Policy& policy,
                                           BlockProduct product);

  int memory_size() const { return system_.states; }

  // The memory that the first outputs of an episode set.
  Nodes Start(Graph& graph, const Nodes& outputs) const;

  // Any `excitation` is added to the action, which is then held within the
  // limits before it is requested.
  Step Respond(Graph& graph, const Nodes& memory, const Nodes& outputs,
               const Nodes& excitation = {}) const;

  // The next memory, when the action was `requested` by someone else.
  Nodes Follow(Graph& graph, const Nodes& memory, const Nodes& outputs,
               const Nodes& requested) const;

 private:
  Controller(const Description& plant, System system, BlockProduct product)
      : plant_(&plant),
        system_(std::move(system)),
        product_(std::move(product)) {}

  Nodes Limit(Graph& graph, Nodes action) const;

  const Description* plant_;
  System system_;
  BlockProduct product_;
};

// One step of a plant's System in feedback with a controller.
struct LoopStep {
  Nodes outputs;
  Controller::Step control;
  Nodes next;  // The plant's state.
};
LoopStep Connect(Graph& graph, const System& plant,
                 const Controller& controller, const Nodes& state,
                 const Nodes& memory, const Nodes& noise);

}  // namespace nlq
