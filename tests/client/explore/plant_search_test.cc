// The searches that `explore` makes on the plant itself, where a model
// misleads.
#include <gtest/gtest.h>

#include "client/explore/descent.h"
#include "client/explore/evolution.h"
#include "client/neural/kernel_policy.h"
#include "tests/client/support/bursts.h"
#include "tests/client/support/optima.h"

namespace nlq::testing {
namespace {

constexpr int kHorizon = 50;
constexpr char kLaggingIntegrator[] = R"(
actions: [u]
next: {x: x + 0.2*v, v: 0.5*v + 0.5*u}
horizon: 50
initial_state: {box: [1, 0.2]}
action_limit: 1
Q: [1, 0]
R: 0.1
)";

class SearchOnThePlant : public ::testing::Test {
 protected:
  // The share that `network` saves of what the best linear policy saves.
  double Saving(const Network& network) {
    const auto cost = [&](const Policy& policy) {
      return MeanCost(*plant, policy, kHorizon, 512);
    };
    const Policy idle{.gains = {0, 0}};
    return (cost(idle) -
            cost(ToPolicy(description, model.coordinates, network, false))) /
           (cost(idle) - cost(SearchGains(*plant, {.from = idle}).policy));
  }

  std::unique_ptr<Plant> plant = MakePlant(kLaggingIntegrator);
  const Description& description = plant->description();
  EpisodeRunner runner{*plant};
  Dataset data = Bursts(*plant, 600, 20, 1);
  NeuralModel model{
      description, data, Coordinates::Find(description, data), {}};
};

TEST_F(SearchOnThePlant, EvolutionSavesMostOfWhatCanBeSavedWithinItsSteps) {
  constexpr int kSteps = 50 * kHorizon;
  model.Train(1);
  Dataset gathered;
  Evolution evolution = Evolution::Begin(model, kSteps);
  const Arena arena{&runner,  &model, &gathered,
                    kHorizon, false,  data.costs.mean() * kHorizon};
  ASSERT_EQ(Message(Evolve(arena, kSteps, 2, evolution)), "");
  EXPECT_TRUE(evolution.Finished());
  // The last candidate may take three episodes.
  EXPECT_LE(runner.steps(), kSteps + 3 * (kHorizon + 1));
  EXPECT_GT(Saving(evolution.Best()), 0.5);
}

TEST_F(SearchOnThePlant, TheTwoPointGradientSavesMostOfWhatCanBeSaved) {
  constexpr int kIterations = 30;
  ExploreState state{.data = data,
                     .coordinates = model.coordinates,
                     .iterate = Evolution::Begin(model, 0).form,
                     .record = {.costs = {INFINITY}}};
  state.iterate->weights.setZero();
  for (int i = 0; i < kIterations; ++i)
    Must(Descend(runner, kHorizon, i, state));
  EXPECT_EQ(runner.episodes(), kIterations * EpisodesPerDescent());
  EXPECT_GT(Saving(*state.iterate), 0.5);
}

}  // namespace
}  // namespace nlq::testing
