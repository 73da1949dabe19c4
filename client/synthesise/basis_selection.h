#pragma once

#include <string>
#include <vector>

#include "client/synthesise/policy_optimisation.h"

namespace nlq {

// A few terms that would lower the model's cost most if `policy` had them too,
// best first. Empty once there are enough, or no more are worth having.
std::vector<std::string> ProposeBasisTerms(const Model& model,
                                           const Policy& policy,
                                           const PlanningTask& task);

}  // namespace nlq
