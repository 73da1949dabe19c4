#include <gmock/gmock.h>

#include "client/identify/initial_states.h"
#include "client/learn/excitation.h"
#include "client/learn/gradient_error.h"
#include "common/random.h"
#include "tests/client/guided/altered_plant.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

constexpr int kHorizon = 25;
const std::string kPendulum = R"(
states: [theta, omega]
actions: [u]
basis: [sin(theta) - theta]
horizon: 25
initial_state: {box: 1}
Q: [1, 0.1]
R: 0.05
dt: 0.1
derivatives: [omega, 5*sin(theta) - 0.3*omega*abs(omega) + u]
)";
const Policy kPolicy{{"sin(theta) - theta"}, {9, 5, 2}};

Model FittedModel(Plant& plant) {
  EpisodeRunner runner(plant);
  Dataset data;
  EXPECT_TRUE(
      Explore(runner, {kPolicy, Vector::Ones(1), 4}, 4000, 1, data).ok());
  const Description& description = plant.description();
  return Must(BuildModel(description,
                         FitDynamics(description, kPolicy.basis, data, {}, 1),
                         data, 1));
}

// By central differences on the plant, over many episodes.
Vector TrueGradient(Plant& plant, const Landscape& landscape) {
  constexpr double kStep = 1e-3;
  Vector gradient(landscape.dimension());
  for (Index i = 0; i < gradient.size(); ++i) {
    const auto cost = [&](double step) {
      return MeanCost(plant,
                      landscape.At(step * Vector::Unit(gradient.size(), i)),
                      kHorizon, 20'000);
    };
    gradient[i] = (cost(kStep) - cost(-kStep)) / (2 * kStep * landscape.unit());
  }
  return gradient;
}

Vector ModelGradient(const Landscape& landscape) {
  return landscape
      .Evaluate(Vector::Zero(landscape.dimension()), landscape.Sample(20'000))
      .gradient;
}

GradientError Measure(Plant& plant, const Landscape& landscape, Index pairs) {
  EpisodeRunner runner(plant);
  const Vector zero = Vector::Zero(landscape.dimension());
  return Must(MeasureGradientError(runner, landscape, zero, {{zero}, {zero}},
                                   pairs, 3));
}

TEST(GuidedGradient, OfAGoodFitIsThePlantsAndFewPairsShowIt) {
  const auto plant = MakePlant(kPendulum);
  const Model model = FittedModel(*plant);
  const Landscape landscape(model, kPolicy, {kHorizon});
  const Vector truth = TrueGradient(*plant, landscape);
  EXPECT_LT((ModelGradient(landscape) - truth).norm(), 0.02 * truth.norm());
  EXPECT_LT(Measure(*plant, landscape, 12).resolution, 1e-6);
}

TEST(GuidedStep, ThatCostsMoreOnThePlantFailsWhateverTheModelPromised) {
  const auto plant = MakePlant(kPendulum);
  const Model model = FittedModel(*plant);
  const Landscape landscape(model, kPolicy, {kHorizon});
  const Vector uphill = 0.1 * ModelGradient(landscape).normalized();
  EpisodeRunner runner(*plant);
  const auto holds = [&](const Vector& step) {
    const Matrix steps = step.transpose().replicate(100, 1);
    return JudgeStep(Must(MeasureDiscrepancy(runner, landscape, steps,
                                             0 * steps, {}, 1)),
                     /*gain_on_model=*/1)
        .holds;
  };
  EXPECT_FALSE(holds(uphill));
  EXPECT_TRUE(holds(-uphill / 10));
}

class WrongFit : public ::testing::TestWithParam<std::string> {};

TEST_P(WrongFit, LeavesTheEstimateUnbiased) {
  const std::string noisy = kPendulum + "noise_std: [0, 0.05]\n";
  const auto plant = MakePlant(noisy + GetParam());
  Model model = FittedModel(*plant);
  // The action's effect by a half, the noise, and the weight of the angle.
  model.dynamics.change.coefficients.col(2) *= 1.5;
  model.noise.process *= 3;
  model.cost.quadratic.weights(0, 0) *= 0.4;
  const Landscape landscape(model, kPolicy, {kHorizon});

  const Vector truth = TrueGradient(*MakePlant(noisy), landscape);
  const Vector trusting = ModelGradient(landscape);
  const GradientError error = Measure(*plant, landscape, 20'000);
  const double standard_error = std::sqrt(error.slope.noise + error.path.noise);
  const double miss =
      (trusting + error.slope.mean + error.path.mean - truth).norm();
  EXPECT_GT((trusting - truth).norm(), 6 * standard_error);
  EXPECT_LT(miss, 3 * standard_error);
  EXPECT_TRUE(error.slope.significant);
}

INSTANTIATE_TEST_SUITE_P(GuidedGradient, WrongFit,
                         ::testing::Values("replayable: true",
                                           "replayable: false"));

TEST(GuidedGradient, NoiseAndOutliersAreNotEvidence) {
  Matrix samples(200, 6);
  FillNormal(1, {samples.data(), static_cast<size_t>(samples.size())});
  EXPECT_FALSE(MeanVector::Of(samples).significant);
  Matrix spoiled = samples;
  spoiled(0, 0) = 1e6;
  EXPECT_FALSE(MeanVector::Of(spoiled).significant);
  samples.col(0).array() += 0.5;
  EXPECT_TRUE(MeanVector::Of(samples).significant);
  EXPECT_NEAR(MeanVector::Of(samples).noise, 6.0 / 200, 0.005);
}

TEST(InitialStates, KnownShapesAreRecognisedAndOthersKept) {
  Matrix box(400, 2);
  FillUniform(1, {box.data(), static_cast<size_t>(box.size())});
  const Vector zero = Vector::Zero(2);
  const auto sample = [&](const Matrix& draws) {
    const InitialStates starts(draws, zero, zero);
    EXPECT_EQ(starts.distinct(), 0);
    return starts.Sample(20'000, 2);
  };
  const Matrix shifted = sample((3 * box).array() + 5);
  EXPECT_NEAR(shifted.minCoeff(), 2, 0.05);
  EXPECT_NEAR(shifted.maxCoeff(), 8, 0.05);

  Matrix normal(400, 2);
  FillNormal(1, {normal.data(), static_cast<size_t>(normal.size())});
  EXPECT_GT(sample(normal).maxCoeff(), normal.maxCoeff());
  EXPECT_NEAR(
      sample(2 * normal.rowwise().normalized()).rowwise().norm().minCoeff(), 2,
      1e-9);

  const Matrix sheared = box * Matrix{{1, 1}, {0, 1}};
  EXPECT_EQ(InitialStates(sheared, zero, zero).Sample(400, 2), sheared);
}

TEST(GuidedState, ResumingAfterEveryIterationChangesNothing) {
  // With a hidden state, so that both stages take steps.
  const auto plant = Alter(R"(
states: [x, force]
actions: [u]
horizon: 20
initial_state: {box: [1, 0]}
Q: [1, 0]
R: 0.1
dt: 0.2
substeps: 2
derivatives: [u + force, 2*(x - force)]
)",
                           {.hidden_states = 1});
  const Learned straight = LearnGuided(*plant);
  const Learned resumed = LearnGuided(*plant, {}, /*reload=*/true);
  EXPECT_EQ(resumed.policy(), straight.policy());
  EXPECT_EQ(resumed.steps, straight.steps);
}

}  // namespace
}  // namespace nlq::testing
