// What kind of plant a model describes, and what kind of controller a policy
// is.
#pragma once

#include <string>

#include "client/identify/model.h"
#include "common/policy.h"

namespace nlq {

// As in "1 state" and "2 states".
std::string Count(int64_t count, const char* thing);

// Outputs x actions: the share of its scale by which a pulse of the usual size
// moves an output.
Matrix Effects(const Model& model);
// The same for all actions together. 0 for a reference or a measured
// disturbance.
Vector Reach(const Model& model);

// In an engineer's words, such as "4 hidden states, 3 steps of dead time,
// integral action on T1". Empty if there is nothing to say.
std::string DescribeStructure(const Model& model, const Policy& policy,
                              int horizon);

}  // namespace nlq
