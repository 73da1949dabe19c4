#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/identify/model.h"
#include "client/synthesise/descend.h"
#include "common/policy.h"

namespace nlq {

struct PlanningTask {
  int horizon = 0;
  double tolerance = 0;
  uint64_t seed = 0;
};

// The best policy on a model.
struct ModelOptimum {
  Policy policy;
  // If the cheapest policy doesn't settle, the share of its cost to go that the
  // last state had to be charged for one that does.
  double terminal_share = 0;
  // How much dearer the first candidate is, as a share of the cost.
  double gain = 0;
  // Unset, with all below, if nearly every episode runs away on the model.
  std::optional<Descent> descent;
  // How to learn more near this policy: the steps of an episode that matter,
  // and the excitation of each action that would double their cost.
  int busy_steps = 0;
  Vector amplitude;
};

// The LQR gain of the model's tangent, if it has one, with none on `basis`.
std::optional<Policy> LqrPolicy(const Model& model,
                                const std::vector<std::string>& basis);

// The cheapest of `candidates` on the model, with a handicap for not settling.
Policy Cheapest(const Model& model, const std::vector<Policy>& candidates,
                const PlanningTask& task);

// `policy` as it stands, with what the model says of it.
ModelOptimum Unmoved(const Model& model, Policy policy,
                     const PlanningTask& task);

// Descends from the cheapest of `candidates`, which share a basis.
ModelOptimum Optimise(const Model& model, const std::vector<Policy>& candidates,
                      const PlanningTask& task);

}  // namespace nlq
