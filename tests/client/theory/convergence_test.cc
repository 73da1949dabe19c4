// Theorems 4.5 (b) and 4.6, and Lemma B.1.
#include <gtest/gtest.h>

#include <cmath>

#include "client/diagnose/bounds.h"
#include "client/learn/descent.h"
#include "client/learn/estimator.h"
#include "tests/client/theory/known_plant.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

constexpr double kStepSize = 0.1;
constexpr double kGains = 8;  // The paper's D-hat.
constexpr int kShort = 12;    // A horizon that cuts off under 1e-6 of a cost.

// The iterates of update (5) with exact gradients, from K^lin.
std::vector<Matrix> Descend(const KnownPlant& known, const Matrix& starts,
                            int steps) {
  std::vector<Matrix> iterates = {known.KLin()};
  for (int m = 0; m < steps; ++m) {
    const Matrix k = iterates.back();
    iterates.emplace_back(k - kStepSize * known.Gradient(k, starts));
  }
  return iterates;
}

double Mu(const KnownPlant& known, const Matrix& starts) {
  const auto least = [](const Matrix& s) {
    return SymmetricSpectrum(s).values[0];
  };
  return least(Gram(KnownPlant::Psi(starts)) / starts.rows()) *
         least(known.r + known.b.transpose() * known.q * known.b);
}

TEST(Theorem45, TheOptimumNearsKLinInProportionToTheNonlinearity) {
  const auto distance = [](double nonlinearity) {
    const KnownPlant known(nonlinearity);
    return (Descend(known, known.Starts(32), 80).back() - known.KLin()).norm();
  };
  EXPECT_NEAR(distance(0.02) / distance(0.002), 10, 1);
  EXPECT_LT(distance(0), 1e-8);
}

TEST(Theorem46, ExactGradientsConvergeLinearlyFromKLin) {
  const KnownPlant known(0.05);
  const Matrix starts = known.Starts(32);
  const std::vector<Matrix> iterates = Descend(known, starts, 200);
  const Matrix& best = iterates.back();
  ASSERT_LT(known.Gradient(best, starts).norm(), 1e-8);
  const double rate = 1 - kStepSize * Mu(known, starts);
  ASSERT_LT(rate, 0.99);
  for (int m = 0; m < 60; ++m) {
    EXPECT_LT((iterates[m + 1] - best).norm(),
              rate * (iterates[m] - best).norm());
  }
}

class Sampled : public ::testing::Test {
 protected:
  GradientEstimate Estimate(Estimator estimator, int directions, double radius,
                            int horizon = kShort, uint64_t seed = 1) {
    return Must(EstimateGradient(runner_, known_.PolicyOf(k_),
                                 {.estimator = estimator,
                                  .directions = directions,
                                  .radius = radius,
                                  .seed = seed,
                                  .tariff = {1e9, horizon}}));
  }

  static double Apart(const GradientEstimate& a, const GradientEstimate& b) {
    return (ToVector(a.gradient) - ToVector(b.gradient)).norm();
  }

  // The root mean square error of Algorithm 1.
  double Error(int directions, double radius) {
    constexpr int kRepeats = 16;
    double squares = 0;
    for (int seed = 0; seed < kRepeats; ++seed) {
      const GradientEstimate estimate =
          Estimate(Estimator::kOnePoint, directions, radius, kShort, seed);
      squares += (FromRows(estimate.gradient, 4) - exact_).squaredNorm();
    }
    return std::sqrt(squares / kRepeats);
  }

  // How far from K* each iterate of a method is, starting from k_.
  std::vector<double> Distances(decltype(MakePaperMethod) make, int directions,
                                double radius, int iterations) {
    const Matrix best = Descend(known_, known_.Starts(256), 40).back();
    const auto method = make({.start = known_.PolicyOf(k_),
                              .horizon = kShort,
                              .rollouts = directions,
                              .radius = radius,
                              .step_size = kStepSize / 2,
                              .iterations = iterations});
    std::vector<double> distances;
    for (Progress progress; !progress.stop; ++progress.iteration) {
      const absl::Status status = method->Advance(runner_, progress);
      if (!status.ok()) throw std::runtime_error(status.ToString());
      distances.push_back((FromRows(progress.iterate->gains, 4) - best).norm());
    }
    return distances;
  }

  const KnownPlant known_{0.02};
  EpisodeRunner runner_{known_.plant()};
  const Matrix k_ =
      known_.KLin() + Matrix{{0.3, -0.2, 0.1, 0.1}, {0.2, 0.3, -0.1, 0.1}};
  const Matrix exact_ = known_.Gradient(k_, known_.Starts(4096));
};

TEST_F(Sampled, Algorithm1SumsJTermsNotJPlusOne) {
  const GradientEstimate one = Estimate(Estimator::kOnePoint, 1, 0.1);
  EXPECT_EQ(runner_.steps(), kShort + 1);
  EXPECT_NEAR(ToVector(one.gradient).norm(), kGains * one.mean_charge / 0.1,
              1e-9);
}

TEST_F(Sampled, BothEstimatorsShareAMeanThatNearsTheExactGradient) {
  const GradientEstimate close = Estimate(Estimator::kTwoPoint, 20'000, 0.01);
  EXPECT_LT((FromRows(close.gradient, 4) - exact_).norm(),
            0.05 * exact_.norm());
  EXPECT_LT(Apart(Estimate(Estimator::kOnePoint, 400'000, 0.3),
                  Estimate(Estimator::kTwoPoint, 20'000, 0.3)),
            0.15 * exact_.norm());
}

TEST_F(Sampled, TheErrorFallsAsTheRootOfJ) {
  EXPECT_NEAR(Error(64, 0.1) / Error(4096, 0.1), 8, 2);
}

TEST_F(Sampled, TheNoiseGrowsAsOneOverR) {
  EXPECT_NEAR(Error(256, 0.01) / Error(256, 0.1), 10, 0.5);
}

// Lemma B.1 bounds the bias by h r, which holds with room to spare.
TEST_F(Sampled, TheBiasShrinksAsTheSquareOfR) {
  const auto bias = [&](double radius) {
    return Apart(Estimate(Estimator::kTwoPoint, 2000, radius),
                 Estimate(Estimator::kTwoPoint, 2000, 1e-5));
  };
  EXPECT_NEAR(bias(0.1) / bias(0.01), 100, 10);
}

TEST_F(Sampled, TheErrorOfAShortHorizonFallsGeometricallyInT) {
  const auto error = [&](int horizon) {
    return Apart(
        Estimate(Estimator::kOnePoint, 500, 0.1, horizon),
        Estimate(Estimator::kOnePoint, 500, 0.1, KnownPlant::kForever));
  };
  const double rho =
      Omega::Around(known_.Linear(k_), known_.Nonlinear(k_)).rho();
  for (int horizon = 2; horizon < kShort; horizon += 2) {
    EXPECT_LT(error(horizon + 2), std::pow(rho, 4) * error(horizon));
  }
  EXPECT_GT(error(kShort), 0);
}

// The proof's recursion: the distance to K* shrinks by 1 - eta mu a step, down
// to a floor that the estimator's error sets.
TEST_F(Sampled, BothMethodsConvergeLinearlyDownToTheirNoise) {
  const double rate = 1 - kStepSize / 2 * Mu(known_, known_.Starts(4096));
  const std::vector<double> paper = Distances(MakePaperMethod, 20'000, 0.4, 30);
  const std::vector<double> paired =
      Distances(MakeTwoPointMethod, 200, 0.01, 80);
  for (int m = 1; m <= 30; ++m) {
    EXPECT_LT(paper.at(m), std::pow(rate, m) * paper[0]);
    EXPECT_LT(paired.at(m), std::pow(rate, m) * paired[0]);
  }
  EXPECT_LT(paper.back(), paper[0] / 3);
  EXPECT_LT(paired.back(), paired[0] / 50);
}

}  // namespace
}  // namespace nlq::testing
