#include "client/analyse/simulator.h"

#include <gtest/gtest.h>

#include "client/learn/linear_start.h"
#include "common/controller.h"
#include "tests/client/support/altered_plant.h"
#include "tests/client/support/bursts.h"
#include "tests/client/support/learning.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(Adjoint);

// Its entries are small enough for the memory to be stable.
Policy WithMemory(int outputs, uint64_t seed) {
  const auto entries = [&](int rows, int columns) {
    return ToRows(0.2 * Uniforms(rows, columns, seed + columns));
  };
  return {.basis = {"a", "b", "sin(x*a)"},
          .gains = entries(1, outputs + 3),
          .memory = {.names = {"a", "b"},
                     .terms = {"tanh(u*x - b)"},
                     .update = entries(2, outputs + 4),
                     .start = entries(2, outputs + 1)}};
}

TEST_P(Adjoint, MatchesCentralDifferencesInEveryBlock) {
  constexpr double kStep = 1e-6;
  for (const int hidden : {0, 1}) {
    const auto plant = Alter(R"(
{states: [x, v], actions: [u], Q: 1, R: 0.1, horizon: 20, noise_std: 0.02,
 setpoint: [1, 0], trim: 0.3, action_limit: {min: 0.2, max: 3}, initial_state: {box: 1},
 next: [x + 0.2*v, 0.8*v - 0.3*sin(x - 1) + 0.2*(u - 0.3)]})",
                             {.hidden_states = hidden});
    const Model model = Must(ModelOf(plant->description(), {},
                                     Bursts(*plant, 1000, 20, Seed()), Seed()));
    ASSERT_EQ(model.equations.hidden.has_value(), hidden > 0);
    const Policy policy = WithMemory(2 - hidden, Seed());
    // Neither the horizon nor the episodes fill a whole number of batches.
    const Index size = model.states() + policy.memory.size();
    const ModelSimulator simulator(model, 21,
                                   {.terminal = Gram(Normals(size, size, 1))});
    const Scenarios scenarios = Scenarios::Of(model, 5, Seed());
    Matrix gradients;
    simulator.Run(
        policy, scenarios, {ModelSimulator::kGradients},
        [&](const SimulatedTile& tile) { gradients = tile.gradients; });

    Index column = 0;
    for (const Block block : kBlocks) {
      for (size_t k = 0; k < Entries(policy, block).size(); ++k, ++column) {
        const auto costs = [&](double step) {
          Policy moved = policy;
          Entries(moved, block)[k] += step;
          return simulator.Perform(moved, scenarios).costs;
        };
        const Vector slopes = (costs(kStep) - costs(-kStep)) / (2 * kStep);
        ASSERT_LT(column, gradients.cols());
        EXPECT_GT(slopes.norm(), 0);
        EXPECT_LT((gradients.col(column) - slopes).norm(),
                  1e-6 * (1 + slopes.norm()))
            << "block " << static_cast<int>(block) << ", entry " << k;
      }
    }
    EXPECT_EQ(column, gradients.cols());
  }
}

}  // namespace
}  // namespace nlq::testing
