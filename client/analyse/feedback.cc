#include "client/analyse/feedback.h"

#include <cmath>

#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "common/controller.h"

namespace nlq {
namespace {

// As in the model's own linearisation, an observer takes up any backlash.
Vector MemoryAtRest(const Model& model, const Memory& memory) {
  Vector rest = Vector::Zero(memory.size());
  if (!model.equations.hidden || memory.names != model.observer.names)
    return rest;
  Index state = memory.size() - model.plant.p();
  for (const Actuator::Drive& drive : model.equations.hidden->actuator.drives)
    rest[state++] = -(1 + kIdentify.least_error) * drive.backlash;
  return rest;
}

}  // namespace

StateSpace LinearPlant(const Model& model) {
  const LinearFit& fit = model.linear;
  const Index n = model.plant.n();
  const Matrix d = Matrix::Zero(n, fit.b.cols());
  if (!model.equations.hidden) return {fit.a, fit.b, Matrix::Identity(n, n), d};
  // Without noise, the outputs follow from the hidden states.
  const Index m = model.readout.cols();
  return WithoutUnseenStates({fit.a.bottomLeftCorner(m, n) * model.readout +
                                  fit.a.bottomRightCorner(m, m),
                              fit.b.bottomRows(m), model.readout, d});
}

StateSpace LinearController(const Model& model, const Policy& policy) {
  Description plant = model.plant;
  plant.action_limit = Bounds::Unlimited(plant.p());
  const int n = plant.n();
  const int p = plant.p();
  const int m = policy.memory.size();
  const auto step = [&](Graph& graph, const Nodes& inputs) {
    Nodes operands;
    const auto product = [&](Graph&, Block block, const Nodes& operand) {
      operands = Join(operands, operand);
      return graph.AddScaled(graph.Multiply(Entries(policy, block), operand), 1,
                             block == Block::kGains
                                 ? Slice(inputs, m + n, p)
                                 : Slice(inputs, m + n + p, m));
    };
    const Controller::Step control =
        Controller::Create(plant, policy, product)
            .value()
            .Respond(graph, Slice(inputs, 0, m), Slice(inputs, m, n));
    return Join(control.memory, control.requested, operands);
  };
  // From just off the setpoint, where |x| has its kink.
  Vector rest = Vector::Zero(m + n + p + m);
  rest.head(m) = MemoryAtRest(model, policy.memory);
  rest.segment(m, n) =
      ToVector(plant.setpoint) + 1e-9 * model.linear.scale.head(n);
  Matrix slopes = Jacobian(step, rest);
  slopes = slopes.array().isFinite().select(slopes, 0);
  const Index outputs = slopes.rows() - m;
  return {slopes.topLeftCorner(m, m), slopes.topRightCorner(m, n + p + m),
          slopes.bottomLeftCorner(outputs, m),
          slopes.bottomRightCorner(outputs, n + p + m)};
}

StateSpace Feedback(const StateSpace& plant, const StateSpace& controller) {
  const Index n = plant.c.rows();
  const Index p = plant.b.cols();
  const Index m = controller.a.rows();
  const Index outputs = controller.c.rows();
  StateSpace loop{.c = Beside(controller.d.leftCols(n) * plant.c, controller.c),
                  .d = Beside(Matrix::Identity(outputs, p), controller.d)};
  loop.a = Above(Beside(plant.a, Matrix::Zero(plant.a.rows(), m)) +
                     plant.b * loop.c.topRows(p),
                 Beside(controller.b.leftCols(n) * plant.c, controller.a));
  loop.b = Above(plant.b * loop.d.topRows(p),
                 Beside(Matrix::Zero(m, p), controller.b));
  return loop;
}

double PoleResolution(const Model& model, int horizon) {
  if (!model.equations.hidden && !model.noisy && model.accurate)
    return kAnalyse.pole_rounding;
  return 2 / std::sqrt(static_cast<double>(model.rows) * horizon);
}

}  // namespace nlq
