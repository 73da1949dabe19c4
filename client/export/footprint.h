#pragma once

#include <string>

#include "client/export/realisation.h"

namespace nlq {

// What the C source stores, and what it does in a step, as a sentence each.
std::string DescribeStorage(const Realisation& realisation);
std::string DescribeOperations(const Realisation& realisation);

}  // namespace nlq
