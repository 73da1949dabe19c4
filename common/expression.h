// The expression language of plant files and bases: see docs/plant-file.md.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/compute/graph.h"
#include "common/status.h"

namespace nlq {

// The names that an expression may use, besides pi.
using Scope = std::map<std::string, Node>;

// Gives names[i] the value nodes[i].
void Bind(Scope& scope, std::span<const std::string> names, const Nodes& nodes);

// Adds `text` to the graph. An error names the cause and the column.
absl::StatusOr<Node> ParseExpression(const std::string& text,
                                     const Scope& scope, Graph& graph);

absl::Status ValidateBasisSize(std::span<const std::string> basis);

// phi(x), where `x` holds the physical values of the states called `states`.
absl::StatusOr<Nodes> ParseBasis(std::span<const std::string> basis,
                                 std::span<const std::string> states,
                                 const Nodes& x, Graph& graph);

// Checks that the names can stand in an expression, and are all different.
absl::Status ValidateNames(std::span<const std::string> names);

}  // namespace nlq
