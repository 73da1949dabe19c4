// Spells a Graph in the expression language of plant files.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/compute/graph.h"

namespace nlq {

struct GraphText {
  // A name and an expression for each part that is shared, or deeply nested.
  std::vector<std::pair<std::string, std::string>> definitions;
  std::vector<std::string> outputs;
};

// `inputs` names the rows of bank 0. Definitions are `stem` and a number.
GraphText SpellGraph(const Graph& graph, const Nodes& outputs,
                     const std::vector<std::string>& inputs,
                     const std::string& stem);

}  // namespace nlq
