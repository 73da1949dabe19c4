#include "client/learn/gradient_error.h"

#include <gtest/gtest.h>

#include "client/identify/identify.h"
#include "common/random.h"
#include "tests/client/support/bursts.h"
#include "tests/client/support/learning.h"
#include "tests/client/support/optima.h"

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

NLQ_ON_EACH_INSTRUCTION_SET(GuidedGradient);

Model FittedModel(Plant& plant, uint64_t seed) {
  const Dataset data = Bursts(plant, 4000, 4, seed, kPolicy);
  const Description& description = plant.description();
  const FittedDynamics plain =
      FitDynamics(description, kPolicy.basis, data, {}, seed);
  return Must(BuildModel(
      description, {FitDynamics(description, kPolicy.basis, data, plain, seed)},
      data, seed));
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
                                   pairs, landscape.design().seed));
}

TEST_P(GuidedGradient, OfAGoodFitIsThePlantsAndFewPairsShowIt) {
  const auto plant = MakePlant(kPendulum);
  const Model model = FittedModel(*plant, Seed());
  const Design design(model, {.horizon = kHorizon, .seed = Seed()});
  const Landscape landscape(design, kPolicy);
  const Vector truth = TrueGradient(*plant, landscape);
  EXPECT_LT((ModelGradient(landscape) - truth).norm(), 0.02 * truth.norm());
  EXPECT_LT(Measure(*plant, landscape, 12).resolution, 1e-6);
}

TEST_P(GuidedGradient,
       AStepThatCostsMoreOnThePlantFailsWhateverTheModelPromised) {
  const auto plant = MakePlant(kPendulum);
  const Model model = FittedModel(*plant, Seed());
  const Design design(model, {.horizon = kHorizon, .seed = Seed()});
  const Landscape landscape(design, kPolicy);
  const Vector uphill = 0.1 * ModelGradient(landscape).normalized();
  EpisodeRunner runner(*plant);
  const auto holds = [&](const Vector& step) {
    const Matrix steps = step.transpose().replicate(100, 1);
    return JudgeStep(Must(MeasureDiscrepancy(runner, landscape, steps,
                                             0 * steps, {}, 1)),
                     /*gain_on_model=*/1)
        .no_worse;
  };
  EXPECT_FALSE(holds(uphill));
  EXPECT_TRUE(holds(-uphill / 10));
}

TEST_P(GuidedGradient, AWrongFitLeavesTheEstimateUnbiased) {
  const std::string noisy = kPendulum + "noise_std: [0, 0.05]\n";
  for (const char* replay : {"replayable: true", "replayable: false"}) {
    SCOPED_TRACE(replay);
    const auto plant = MakePlant(noisy + replay);
    Model model = FittedModel(*plant, Seed());
    // The action's effect by a half, the noise, and the weight of the angle.
    model.equations.measured.change.coefficients.col(2) *= 1.5;
    for (int e = 0; e < model.noise.episodes(); ++e) model.noise.at(1, e) *= 3;
    model.cost.quadratic.weights(0, 0) *= 0.4;
    const Design design(model, {.horizon = kHorizon, .seed = Seed()});
    const Landscape landscape(design, kPolicy);

    const Vector truth = TrueGradient(*MakePlant(noisy), landscape);
    const Vector trusting = ModelGradient(landscape);
    const GradientError error = Measure(*plant, landscape, 20'000);
    const double standard_error =
        std::sqrt(error.along_path.noise + error.of_path.noise);
    const double miss =
        (trusting + error.along_path.mean + error.of_path.mean - truth).norm();
    EXPECT_GT((trusting - truth).norm(), 6 * standard_error);
    EXPECT_LT(miss, 3 * standard_error);
    EXPECT_TRUE(error.along_path.significant);
  }
}

TEST(MeanVector, NoiseAndOutliersAreNotEvidence) {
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

}  // namespace
}  // namespace nlq::testing
