#pragma once

#include <pugixml.hpp>

#include "server/fmu/model_description.h"

namespace nlq {

// Fills in the variables and parts of `model`, which has its interface. Clocks
// and binary variables are left out.
absl::Status ReadModelVariables(pugi::xml_node root, ModelDescription& model);

}  // namespace nlq
