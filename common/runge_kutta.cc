#include "common/runge_kutta.h"

namespace nlq {

RungeKuttaStep RungeKutta(Graph& graph, const Nodes& x, double h,
                          absl::FunctionRef<Nodes(const Nodes&)> rate) {
  RungeKuttaStep step;
  std::array<Nodes, 4> k;
  for (size_t i = 0; i < k.size(); ++i) {
    step.stages[i] =
        i == 0 ? x
               : graph.AddScaled(x, h * RungeKuttaStep::kAdvance[i], k[i - 1]);
    k[i] = rate(step.stages[i]);
  }
  const Nodes sum = graph.AddScaled(graph.AddScaled(k[0], 1, k[3]), 2,
                                    graph.AddScaled(k[1], 1, k[2]));
  step.next = graph.AddScaled(x, h / 6, sum);
  return step;
}

}  // namespace nlq
