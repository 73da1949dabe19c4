// What kind of plant a model describes, and what kind of controller a policy
// is.
#pragma once

#include <string>

#include "client/identify/model.h"
#include "common/policy.h"

namespace nlq {

// For each output, the share of its scale by which actions of their usual size
// move it. 0 for a reference or a measured disturbance.
Vector Reach(const Model& model);

// In an engineer's words, such as "4 hidden states, 3 steps of dead time,
// integral action on T1". Empty if there is nothing to say.
std::string DescribeStructure(const Model& model, const Policy& policy,
                              int horizon);

}  // namespace nlq
