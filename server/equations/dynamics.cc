#include "server/equations/dynamics.h"

#include <vector>

namespace nlq {
namespace {

// The four stages share one graph, so terms in the action alone are computed
// once.
absl::StatusOr<Nodes> RungeKutta(const Dynamics& dynamics, double h,
                                 const Nodes& x, const Nodes& u, Graph& graph) {
  const auto slope = [&](const Nodes& at) {
    return dynamics.right_side(graph, at, u);
  };
  NLQ_ASSIGN_OR_RETURN(const Nodes k1, slope(x));
  NLQ_ASSIGN_OR_RETURN(const Nodes k2, slope(graph.AddScaled(x, h / 2, k1)));
  NLQ_ASSIGN_OR_RETURN(const Nodes k3, slope(graph.AddScaled(x, h / 2, k2)));
  NLQ_ASSIGN_OR_RETURN(const Nodes k4, slope(graph.AddScaled(x, h, k3)));
  const Nodes sum = graph.AddScaled(graph.AddScaled(k1, 1, k4), 2,
                                    graph.AddScaled(k2, 1, k3));
  return graph.AddScaled(x, h / 6, sum);
}

}  // namespace

absl::StatusOr<Stepper> Stepper::Compile(const Dynamics& dynamics,
                                         const Description& plant) {
  Graph graph;
  const Nodes x = graph.Inputs(0, plant.n());
  const Nodes u = graph.Inputs(1, plant.p());
  NLQ_ASSIGN_OR_RETURN(
      const Nodes next,
      dynamics.continuous
          ? RungeKutta(dynamics, plant.dt / dynamics.substeps, x, u, graph)
          : dynamics.right_side(graph, x, u));
  return Stepper(Tape(graph, {next}), plant.n(), dynamics.substeps);
}

void Stepper::Step(const Row* states, const Row* actions, Row* next) const {
  thread_local std::vector<Row> spare;
  if (substeps_ > 1) spare.resize(n_);
  // The two buffers take turns, and the last substep lands in `next`.
  for (int left = substeps_; left > 0; --left) {
    Row* to = left % 2 == 1 ? next : spare.data();
    tape_.Run({states, actions}, {to});
    states = to;
  }
}

}  // namespace nlq
