#include "client/neural/neural_model.h"

#include <gtest/gtest.h>

#include "client/episode_runner.h"
#include "client/neural/kernel_policy.h"
#include "common/random.h"
#include "tests/client/support/bursts.h"

namespace nlq::testing {
namespace {

constexpr char kPendulumOnACircle[] = R"(
actions: [torque]
definitions: {c: cos(angle), s: sin(angle)}
derivatives: {angle: rate, rate: 5*sin(angle) - rate + torque}
outputs: [c, s, rate]
dt: 0.1
horizon: 30
initial_state: {box: [3, 1]}
action_limit: 0.8
cost: 1 - cos(angle) + 0.1*torque^2
)";

struct Fitted {
  std::unique_ptr<Plant> plant = MakePlant(kPendulumOnACircle);
  const Description& description = plant->description();
  Dataset data = Bursts(*plant, 600, 20, 1);
  NeuralModel model{
      description, data, Coordinates::Find(description, data), {}};
};

TEST(NeuralModel, PredictsFreshStepsAndHasTheirGradient) {
  Fitted fitted;
  NeuralModel& model = fitted.model;
  ASSERT_EQ(model.coordinates.angle_count(), 1);
  model.Train(1);
  const Dataset fresh = Bursts(*fitted.plant, 200, 5, 2);
  const std::vector<int> rows = DrawIndices(0, fresh.rows(), kSamples, 3);
  const Samples states = Gather(model.coordinates.Of(fresh.outputs), rows);
  const Samples next = Gather(model.coordinates.Of(fresh.next), rows);
  const Samples actions = model.Limit(Gather(fresh.actions, rows));
  NeuralModel::Step step;
  model.Forward(0, states, actions, step);
  EXPECT_LT((step.next - next).abs().mean(),
            0.1 * (states - next).abs().mean());
  EXPECT_LT((step.cost - Gather(fresh.costs, rows)).abs().mean(),
            0.1 * model.cost_scaling.size[0]);
  EXPECT_LT(
      (step.next.rightCols(2).square().rowwise().sum() - 1).abs().maxCoeff(),
      1e-5);

  constexpr float kNudge = 1e-3F;
  const NeuralModel::Adjoint adjoint{NormalSamples(3, 4), PerSample::Ones(),
                                     PerSample::Zero(), PerSample::Zero()};
  const Samples direction = NormalSamples(4, 5);
  const auto objective = [&](float by) -> PerSample {
    NeuralModel::Step moved;
    model.Forward(0, states + by * direction.leftCols(3),
                  actions + by * direction.rightCols(1), moved);
    return (moved.next * adjoint.next).rowwise().sum() + moved.cost;
  };
  const PerSample slope =
      (objective(kNudge) - objective(-kNudge)) / (2 * kNudge);
  EXPECT_LT(
      (slope - (model.Backward(0, step, adjoint) * direction).rowwise().sum())
          .abs()
          .mean(),
      0.01 * slope.abs().mean());
}

TEST(KernelPolicy, ActsOnThePlantAsItsNetworkDoes) {
  const Fitted fitted;
  const NeuralModel& model = fitted.model;
  Network network = NewPolicy(model, kRowBlock, 1);
  network.weights +=
      NormalSamples(network.weights.size(), 2).row(0).transpose();
  for (const bool within_limits : {false, true}) {
    EpisodeRunner runner(*fitted.plant);
    const Excitation none{
        .policy = ToPolicy(fitted.description, model.coordinates, network,
                           within_limits),
        .amplitude = Vector::Zero(1),
        .length = 30};
    Dataset seen;
    AddSteps(Must(RunExcited(runner, none, EpisodeSeeds(3, 0, 8), 4)), seen);
    Matrix expected = Evaluate(network, model.coordinates.Of(seen.outputs));
    ASSERT_GT(expected.cwiseAbs().maxCoeff(), 0.8);
    if (within_limits) expected = Applied(fitted.description, expected);
    EXPECT_LT((seen.actions - expected).cwiseAbs().maxCoeff(), 1e-3);
  }
}

}  // namespace
}  // namespace nlq::testing
