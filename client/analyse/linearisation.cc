#include "client/analyse/linearisation.h"

#include <algorithm>

#include "client/math/graph_values.h"
#include "common/controller.h"

namespace nlq {

Matrix LinearLoop::CostToGo(double steps) const {
  return Gramian(a / std::max(1.0, SpectralRadius(a)), weights, steps);
}

LinearLoop Linearise(const Model& model, const Policy& policy) {
  const Description& plant = model.plant;
  const LinearFit& fit = model.linear;
  const int n = model.states();
  const int m = policy.memory.size();
  const std::vector<double> origin = model.Origin();
  System tangent = model.AsSystem();
  tangent.next = [&](Graph& graph, const Nodes& state, const Nodes&,
                     const Nodes& action) {
    return graph.Multiply(ToRows(Beside(fit.a, fit.b)), Join(state, action));
  };
  const Controller controller =
      Controller::Create(plant, policy, ConstantBlocks(policy)).value();
  // From just off the setpoint, where |x| has its kink.
  const Vector rest =
      Above(ToVector(origin) + 1e-6 * fit.scale.head(n), Vector::Zero(m));
  Matrix slopes = Jacobian(
      [&](Graph& graph, const Nodes& s) {
        const LoopStep step = Connect(graph, tangent, controller,
                                      Slice(s, 0, n), Slice(s, n, m), {});
        return Join(step.next, step.control.memory, step.control.requested);
      },
      rest);
  slopes = slopes.array().isFinite().select(slopes, 0);
  const Matrix charged =
      Above(Matrix::Identity(n, n + m), slopes.bottomRows(plant.p()));
  const Matrix root = SquareRoot(fit.cost.weights);
  return {slopes.topRows(n + m), Gram(Product(root.transpose(), charged))};
}

}  // namespace nlq
