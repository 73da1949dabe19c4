#include <gmock/gmock.h>
#include <tbb/global_control.h>

#include <array>
#include <cmath>
#include <numeric>

#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::ExamplePlant;
using testing::MakePlant;
using testing::Must;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

// Recorded episodes from chosen starts, under a linear policy.
RolloutResult Record(Plant& plant, const Numbers& starts, const Numbers& gains,
                     int horizon, const Numbers& excitation = {}) {
  const std::vector<uint64_t> seeds = EpisodeSeeds(
      1, 0, static_cast<int>(starts.size()) / plant.description().n());
  return Must(plant.Rollout(
      {{seeds, horizon, starts}, {}, gains, excitation, true}, NeverCancelled));
}

std::unique_ptr<Plant> Scalar(const std::string& keys) {
  return MakePlant("{initial_state: {box: 1}, Q: 1, R: 1, " + keys + "}");
}

using CartPole = std::array<double, 4>;

CartPole CartPoleSlope(const CartPole& x, double force) {
  const double s = std::sin(x[2]);
  const double c = std::cos(x[2]);
  const double mass = 1 + 0.3 * s * s;
  const double spin = 0.6 * x[3] * x[3];
  return {x[1], (force + 0.3 * s * (spin - 9.81 * c)) / mass, x[3],
          (-force * c - 0.3 * spin * s * c + 1.3 * 9.81 * s) / (0.6 * mass)};
}

CartPole CartPoleStep(const CartPole& x, double force) {
  const auto along = [](CartPole from, double h, const CartPole& slope) {
    for (int i = 0; i < 4; ++i) from[i] += h * slope[i];
    return from;
  };
  const double h = 0.04;
  const CartPole k1 = CartPoleSlope(x, force);
  const CartPole k2 = CartPoleSlope(along(x, h / 2, k1), force);
  const CartPole k3 = CartPoleSlope(along(x, h / 2, k2), force);
  const CartPole k4 = CartPoleSlope(along(x, h, k3), force);
  return along(along(along(along(x, h / 6, k1), h / 3, k2), h / 3, k3), h / 6,
               k4);
}

TEST(Episodes, CartPoleMatchesAScalarReadingOfItsEquations) {
  const auto plant = ExamplePlant("cartpole");
  const Numbers gains = {-3.4, -4.6, -41.6, -9.4, 93, -0.1, 16.3};
  const std::vector<uint64_t> seeds = EpisodeSeeds(3, 0, 40);
  const RolloutResult result = Must(plant->Rollout(
      {{seeds, 150}, plant->description().basis, gains, {}, true},
      NeverCancelled));
  for (size_t e = 0; e < seeds.size(); ++e) {
    CartPole x;
    std::copy_n(&result.states[e * 151 * 4], 4, x.begin());
    double cost = 0;
    for (int t = 0; t < 150; ++t) {
      const double s = std::sin(x[2]);
      const Numbers psi = {x[0],
                           x[1],
                           x[2],
                           x[3],
                           s - x[2],
                           x[3] * x[3] * s,
                           x[3] * (std::cos(x[2]) - 1)};
      double u = 0;
      for (size_t i = 0; i < psi.size(); ++i) u -= gains[i] * psi[i];
      cost += x[0] * x[0] + 0.1 * x[1] * x[1] + 5 * x[2] * x[2] +
              0.1 * x[3] * x[3] + 0.05 * u * u;
      x = CartPoleStep(x, u);
    }
    EXPECT_NEAR(result.costs[e], cost, 1e-10 * cost);
    EXPECT_NEAR(result.states[(e * 151 + 150) * 4], x[0], 1e-10);
  }
}

TEST(Episodes, MatricesActOnDeviationsAndTheBasisOnPhysicalValues) {
  const auto plant = MakePlant(R"(
    {A: [[0.5, 1], [0, 2]], B: [0, 3], C: [0.1, 0], basis: ["x0^2"], R: 2,
     Q: [[2, 1], [1, 3]], setpoint: [10, 20], trim: 5, initial_state: {box: 1}})");
  const RolloutResult result = Record(*plant, {11, 22}, {1, 0}, 1);
  EXPECT_THAT(result.actions, ElementsAre(4));
  EXPECT_THAT(result.states,
              Pointwise(DoubleNear(1e-13), Numbers{11, 22, 24.6, 21}));
  EXPECT_THAT(result.costs, ElementsAre(2 + 4 + 12 + 2));
}

TEST(Episodes, ContinuousMatricesAreIntegrated) {
  for (const char* substeps : {"15", "16"}) {
    const auto plant = Scalar(absl::StrCat(
        "A: -2, B: 1, time: continuous, dt: 0.5, substeps: ", substeps));
    EXPECT_NEAR(Record(*plant, {1}, {-1}, 1).states[1], 0.5 + 0.5 / M_E, 1e-7);
  }
}

TEST(Episodes, ThePlantClipsButTheCostIsOnTheRequest) {
  const auto plant = Scalar("A: 1, B: 1, action_limit: {min: -1, max: 2}");
  const RolloutResult result = Record(*plant, {1, -1}, {5}, 1);
  EXPECT_THAT(result.states, ElementsAre(1, 0, -1, 1));
  EXPECT_THAT(result.costs, Each(26));
}

TEST(Episodes, ExcitationKeepsToTheLimits) {
  const auto plant = Scalar("A: 0, B: 1, action_limit: 2");
  EXPECT_THAT(Record(*plant, {0, 0}, {0}, 2, {1, 7, -7, 0.5}).actions,
              ElementsAre(1, 2, -2, 0.5));
}

TEST(Episodes, EachEndsInItsOwnWayWithoutSpoilingTheBatch) {
  const auto plant =
      Scalar(R"(next: ["x0^3 + 0*sqrt(x0 + 5) + u0"], state_limit: 100)");
  const RolloutResult result = Record(*plant, {1, 2, -6, 200, 1e5}, {0}, 3);
  EXPECT_THAT(
      result.endings,
      ElementsAre(Ending::kHorizon, Ending::kTerminated, Ending::kDiverged,
                  Ending::kTerminated, Ending::kTerminated));
  EXPECT_THAT(result.steps, ElementsAre(3, 2, 1, 0, 0));
  EXPECT_THAT(result.costs, ElementsAre(3, 4 + 64, 36, 0, 0));
  EXPECT_EQ(result.PlantSteps(), 11);
}

TEST(Episodes, AHugeStateOrANanActionDiverges) {
  const auto plant = Scalar("A: 1e5, B: 1, action_limit: 1");
  const RolloutResult result = Record(*plant, {1, 0, 0}, {0, NAN, 0}, 5);
  EXPECT_THAT(result.endings, ElementsAre(Ending::kDiverged, Ending::kDiverged,
                                          Ending::kHorizon));
  EXPECT_THAT(result.steps, ElementsAre(3, 1, 5));
}

// The mean of a[i] * b[i], for columns of a table with `width` columns.
double MeanProduct(const Numbers& table, size_t width, size_t a, size_t b) {
  double sum = 0;
  for (size_t i = 0; i < table.size(); i += width) {
    sum += table[i + a] * table[i + b];
  }
  return sum * static_cast<double>(width) / static_cast<double>(table.size());
}

TEST(Episodes, NoiseHasItsSizeAndCostsAreOnTheTrueState) {
  const auto plant =
      Scalar("A: 0, B: 1, noise_std: 2, measurement_noise_std: 3");
  const RolloutResult result = Record(*plant, Numbers(40'000), {0}, 2);
  EXPECT_NEAR(MeanProduct(result.states, 3, 0, 0), 9, 0.3);
  EXPECT_NEAR(MeanProduct(result.states, 3, 1, 1), 13, 0.4);
  EXPECT_NEAR(MeanProduct(result.states, 3, 1, 2), 0, 0.3);
  EXPECT_EQ(MeanProduct(result.step_costs, 2, 0, 0), 0);
  EXPECT_NEAR(MeanProduct(result.step_costs, 2, 1, 1), 3 * 16, 4);
}

TEST(Episodes, ConsecutiveSeedsGiveIndependentStartsOfTheStatedSpread) {
  std::vector<uint64_t> seeds(40'000);
  std::iota(seeds.begin(), seeds.end(), 0);
  for (const auto& [shape, variance] :
       {std::pair{"box", 3.0}, {"gaussian", 9.0}, {"sphere", 4.5}}) {
    const auto plant = MakePlant(absl::StrCat(
        "{next: [x0, x1], Q: 1, R: 1, initial_state: {", shape, ": 3}}"));
    const Numbers starts =
        Must(plant->Rollout({{seeds, 0}, {}, Numbers(2), {}, true},
                            NeverCancelled))
            .states;
    EXPECT_NEAR(MeanProduct(starts, 2, 1, 1) / variance, 1, 0.03) << shape;
    EXPECT_NEAR(MeanProduct(starts, 2, 0, 1) / variance, 0, 0.03) << shape;
    EXPECT_NEAR(MeanProduct(starts, 4, 0, 2) / variance, 0, 0.03) << shape;
  }
}

TEST(Episodes, AreBitIdenticalAtAnyBatchSizeAndThreadCountAndOverStep) {
  for (const char* name : {"cartpole", "quadrotor", "sine16"}) {
    const auto plant = ExamplePlant(name);
    const Description& description = plant->description();
    const std::vector<uint64_t> seeds = EpisodeSeeds(9, 0, 330);
    RolloutRequest request{{seeds, 100}, description.basis};
    // Random gains, under which many episodes run away and some diverge.
    Numbers gains(seeds.size() * request.GainCount(description));
    FillNormal(4, gains);
    request.gains = gains;
    const RolloutResult whole = Must(plant->Rollout(request, NeverCancelled));
    const auto expect_same = [&](const RolloutResult& part, int first) {
      for (int e = 0; e < part.episodes(); ++e) {
        ASSERT_EQ(part.steps[e], whole.steps[first + e]) << name;
        if (std::isnan(part.costs[e])) continue;
        ASSERT_EQ(part.costs[e], whole.costs[first + e]) << name;
      }
    };
    for (const auto& [first, count] : {std::pair{0, 1}, {77, 1}, {5, 45}}) {
      expect_same(Must(plant->Rollout(request.Slice(description, first, count),
                                      NeverCancelled)),
                  first);
    }
    expect_same(Must(plant->Plant::Rollout(request, NeverCancelled)), 0);
    const tbb::global_control one(tbb::global_control::max_allowed_parallelism,
                                  1);
    expect_same(Must(plant->Rollout(request, NeverCancelled)), 0);
  }
}

TEST(Episodes, ARolloutKeepsToMaxEpisodesAndABatchPastItIsRefused) {
  const auto plant = Scalar("A: 0.5, B: 1, max_episodes: 2");
  EXPECT_THAT(Record(*plant, Numbers(5, 2), {0}, 2).costs, Each(5));
  const std::vector<uint64_t> seeds = {1, 2, 3};
  EXPECT_TRUE(absl::IsResourceExhausted(
      plant->Start({seeds, 1}, NeverCancelled).status()));
}

TEST(Episodes, ACancelledRolloutStops) {
  const auto plant = Scalar("A: 0.5, B: 1");
  const std::vector<uint64_t> seeds = {1};
  int polls = 0;
  EXPECT_TRUE(
      absl::IsCancelled(plant
                            ->Rollout({{seeds, 1'000'000}, {}, Numbers{0}},
                                      [&] { return ++polls > 3; })
                            .status()));
}

}  // namespace
}  // namespace nlq
