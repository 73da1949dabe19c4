// The expression language of plant files and bases: see docs/plant-file.md.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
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

// The names that `text` reads, as often as it does. Functions aren't among
// them.
std::vector<std::string> NamesIn(std::string_view text);

// The entry of a Scope that gives `change(name)` its value.
std::string ChangeOf(const std::string& name);

absl::Status ValidateBasisSize(std::span<const std::string> basis);

// phi(x), where `x` holds the physical values of the states called `states`.
absl::StatusOr<Nodes> ParseBasis(std::span<const std::string> basis,
                                 std::span<const std::string> states,
                                 const Nodes& x, Graph& graph);

// Checks that the names can stand in an expression, and are all different.
absl::Status ValidateNames(std::span<const std::string> names);

}  // namespace nlq
