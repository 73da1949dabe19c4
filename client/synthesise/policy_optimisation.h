#pragma once

#include <optional>
#include <vector>

#include "client/synthesise/descend.h"

namespace nlq {

// A policy, with what a model says of it.
struct Optimum {
  Policy policy;
  // How much dearer the policy that the search began with is, as a share.
  double gain = 0;
  // Unset, with all below, if nearly every episode runs away on the model.
  std::optional<Descent> descent;
  // How to learn more near this policy: the steps of an episode that matter,
  // what each costs, and the excitation of the actions that would add 1 to
  // that.
  int busy_steps = 0;
  double step_cost = 0;
  Vector amplitude;
};

// `policy` as it stands.
Optimum Unmoved(const Design& design, Policy policy);

// The local minimum below `policy`.
Optimum DescendFrom(const Design& design, Policy policy, double tolerance,
                    const Objective& objective = {});

// The same for the best of `candidates`, with a second search from the last of
// them if episodes run away. The gain is over the first candidate.
Optimum Optimise(const Design& design, const std::vector<Policy>& candidates,
                 double tolerance);

}  // namespace nlq
