// From a Model to a controller, with no plant steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/synthesise/policy_optimisation.h"

namespace nlq {

// The controllers that may be chosen from.
struct PolicyClass {
  std::vector<std::string> basis;  // Of the outputs alone.
  bool auto_basis = false;         // Whether terms that pay are added to it.
  std::optional<int> most_memory;  // Unset for as much as pays.
};

// The better of the LQG policy and, from `fit` on the class's basis, K^lin.
Policy FirstPolicy(const Design& design, const PolicyClass& form,
                   const LinearFit& fit);

// A quick design, while the model is still changing. It goes on from
// `previous`, over which its gain is measured, and tries `others` too.
Optimum Draft(const Design& design, const PolicyClass& form,
              const Policy& previous, std::vector<Policy> others = {});

struct Synthesis {
  Policy policy;
  std::vector<std::string> chosen_terms;
  // If the cheapest policy doesn't hold, the share of its cost to go that the
  // last state had to be charged for one that does.
  double terminal_share = 0;
  // What the best policy of the class would still save on the model, as a share
  // of the cost. Unset where gradients don't say.
  std::optional<double> gap;

  // Whether only a design for the whole future holds past the horizon.
  bool WasAtRisk() const { return terminal_share == 1; }
};

// The finished design, from a draft.
Synthesis Synthesise(const Design& design, const PolicyClass& form,
                     const Policy& draft);

}  // namespace nlq
