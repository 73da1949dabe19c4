// A policy as a reviewer reads it.
#pragma once

#include <string>
#include <vector>

#include "common/description.h"
#include "common/policy.h"

namespace nlq {

// Its kind, its basis and its sample time, in a few sentences.
std::string DescribeController(const Description& plant, const Policy& policy);

// Its equations, to four digits. A large one is given by its matrices' names.
std::vector<std::string> ControllerEquations(const Description& plant,
                                             const Policy& policy);

}  // namespace nlq
