#pragma once

#include <functional>

#include "common/compute/graph.h"

namespace nlq {

// A discrete-time system, which adds its equations to a Graph:
//
//   output = h(state, input),    next state = f(state, input, action).
//
// A model of a plant has noise for its input and the measurements for its
// output. A controller has the measurements for its input and the action that
// it requests for its output. Both move on the action that was applied.
struct System {
  int states = 0;
  std::function<Nodes(Graph&, const Nodes& state, const Nodes& input)> output;
  std::function<Nodes(Graph&, const Nodes& state, const Nodes& input,
                      const Nodes& action)>
      next;
};

}  // namespace nlq
