#pragma once

#include "common/compute/graph.h"

namespace nlq {

// Reverse-mode differentiation: adds nodes for the gradient of
// sum_i weights[i] * outputs[i] with respect to each node of `variables`,
// holding the weights fixed. A matrix read from an input counts as fixed too,
// and must not lie between the variables and the outputs.
Nodes Pullback(Graph& graph, const Nodes& outputs, const Nodes& weights,
               const Nodes& variables);

}  // namespace nlq
