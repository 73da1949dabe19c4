// The functions of the expression language, in terms of a Graph's operations.
#pragma once

#include <map>
#include <string>

#include "common/compute/graph.h"
#include "common/status.h"

namespace nlq {

struct Function {
  int arity;
  Node (*add)(Graph& graph, const Nodes& arguments);
};

// Those whose arguments are all numbers, by name.
const std::map<std::string, Function>& Functions();

// 1 where a < b, and otherwise 0. It passes NaN on.
Node Less(Graph& graph, Node a, Node b);

// The angle, brought into (-pi, pi]. One that lies there stays exactly as it
// is.
Node Wrap(Graph& graph, Node angle);

// Straight lines through the points (xs, ys), and flat past their ends. The xs
// must be constants that increase.
absl::StatusOr<Node> Interpolate(Graph& graph, Node x, const Nodes& xs,
                                 const Nodes& ys);

}  // namespace nlq
