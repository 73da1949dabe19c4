// Appendix A: each formula of the paper against what the simulator returns.
#include <gtest/gtest.h>

#include <cmath>

#include "client/diagnose/bounds.h"
#include "client/learn/linear_start.h"
#include "client/math/gramian.h"
#include "tests/client/theory/known_plant.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

class Lemmas : public ::testing::Test {
 protected:
  // Equation (12).
  Matrix P() const {
    const Matrix k1 = k_.leftCols(2);
    return Gramian(known_.Linear(k_),
                   known_.q + k1.transpose() * known_.r * k1);
  }

  // Equation (13).
  double G(const Matrix& start) const {
    const Matrix psi = KnownPlant::Psi(known_.Trajectory(k_, start));
    const Matrix x = psi.leftCols(2);
    const Matrix phi = psi.rightCols(2);
    // The two brackets of (13), one above the other.
    const Matrix weights = k_.transpose() * known_.r * k_.rightCols(2) +
                           Loop(k_).transpose() * P() * known_.Nonlinear(k_);
    return (weights.bottomRows(2) * phi.transpose() * phi).trace() +
           2 * (weights.topRows(2) * phi.transpose() * x).trace();
  }

  Matrix SlopeOfG(const Matrix& state) const {
    constexpr double kStep = 1e-5;
    Matrix slope(1, 2);
    for (const int i : {0, 1}) {
      const Matrix move = kStep * Matrix::Identity(2, 2).row(i);
      slope(i) = (G(state + move) - G(state - move)) / 2 / kStep;
    }
    return slope;
  }

  // M - B K, and equation (16).
  Matrix Loop(const Matrix& k) const {
    return Beside(known_.Linear(k), known_.Nonlinear(k));
  }
  Matrix E() const {
    return known_.r * k_ - known_.b.transpose() * P() * Loop(k_);
  }

  const KnownPlant known_{0.15};
  const Matrix k_ = known_.KLin() +
                    Matrix{{0.1, -0.05, 0.04, 0.02}, {0.07, 0.1, -0.03, 0.05}};
  const Matrix start_{{1.3, -0.9}};
};

TEST_F(Lemmas, TheLearnerStartsFromEquation8WhereEVanishes) {
  EpisodeRunner runner(known_.plant());
  const Matrix k = FromRows(Must(FindLinearStart(runner, {})).k_lin.gains, 4);
  EXPECT_LT((k - known_.KLin()).norm(), 1e-7);
  const Matrix k1 = k.leftCols(2);
  const Matrix p =
      Gramian(known_.Linear(k), known_.q + k1.transpose() * known_.r * k1);
  EXPECT_LT((known_.r * k - known_.b.transpose() * p * Loop(k)).norm(), 1e-7);
}

TEST_F(Lemmas, A1TheValueIsAQuadraticPlusG) {
  const Matrix starts = known_.Starts(8);
  for (const Matrix x : starts.rowwise()) {
    EXPECT_NEAR(known_.Cost(k_, x), (x * P() * x.transpose())(0) + G(x), 1e-12);
    EXPECT_GT(std::abs(G(x)), 1e-3);
  }
}

TEST_F(Lemmas, A2GivesTheExactGradient) {
  const Matrix path = known_.Trajectory(k_, start_);
  const Matrix psi = KnownPlant::Psi(path);
  Matrix g_psi = Matrix::Zero(2, 4);
  for (Index t = 0; t + 1 < path.rows(); ++t) {
    g_psi += SlopeOfG(path.row(t + 1)).transpose() * psi.row(t);
  }
  const Matrix correction = known_.b.transpose() * g_psi;
  EXPECT_LT(
      (2 * E() * Gram(psi) - correction - known_.Gradient(k_, start_)).norm(),
      1e-7);
  EXPECT_GT(correction.norm(), 1e-2);
}

TEST_F(Lemmas, A3GivesTheDifferenceOfTwoCosts) {
  const Matrix move{{-0.2, 0.1, 0.05, -0.1}, {0.1, -0.3, 0.1, 0.02}};
  const Matrix psi = KnownPlant::Psi(known_.Trajectory(k_ + move, start_));
  const Matrix curvature = known_.r + known_.b.transpose() * P() * known_.b;
  double remainder = 0;
  for (const auto& row : psi.rowwise()) {
    remainder +=
        G(row * Loop(k_ + move).transpose()) - G(row * Loop(k_).transpose());
  }
  EXPECT_NEAR(
      known_.Cost(k_ + move, start_) - known_.Cost(k_, start_),
      (move.transpose() * (curvature * move + 2 * E()) * Gram(psi)).trace() +
          remainder,
      1e-12);
  EXPECT_GT(std::abs(remainder), 1e-3);
}

// The largest ratio of the distance between two trajectories of K^lin to the
// bound of Lemma A.4 (b), which is (a) when one of them starts at 0.
double WorstDecay(const KnownPlant& known, const Omega& omega) {
  const Matrix starts = Above(Matrix::Zero(1, 2), known.Starts(12));
  double worst = 0;
  for (Index i = 0; i < starts.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const Vector apart = (known.Trajectory(known.KLin(), starts.row(i)) -
                            known.Trajectory(known.KLin(), starts.row(j)))
                               .rowwise()
                               .norm();
      for (int t = 0; t < apart.size(); ++t) {
        worst = std::max(
            worst,
            apart[t] / (omega.c() * std::pow(omega.rho(), t) * apart[0]));
      }
    }
  }
  return worst;
}

Omega OmegaOf(const KnownPlant& known) {
  return Omega::Around(known.Linear(known.KLin()),
                       known.Nonlinear(known.KLin()));
}

TEST_F(Lemmas, A4TrajectoriesDecayUpToTheLimitOnL) {
  // The limit is inversely proportional to the size of C.
  const KnownPlant known(0.99 * OmegaOf(KnownPlant(1)).DecayLimit() /
                         KnownPlant::kLipschitz);
  ASSERT_LE(KnownPlant::kLipschitz, OmegaOf(known).DecayLimit());
  EXPECT_LE(WorstDecay(known, OmegaOf(known)), 1);

  const KnownPlant beyond(1);
  EXPECT_GT(WorstDecay(beyond, OmegaOf(beyond)), 100);
}

TEST(Omega, BoundsThePowersOfAJordanBlockTightly) {
  for (const double radius : {0.0, 0.5, 0.999}) {
    const Matrix f{{radius, 3}, {0, radius}};
    const Omega omega = Omega::Around(f, Matrix{{3, 4}});
    Matrix power = f / omega.rho1;
    double largest = 0;
    for (int t = 1; t < 5000; ++t, power *= f / omega.rho1) {
      largest = std::max(largest, SpectralNorm(power));
    }
    EXPECT_NEAR(omega.c1 / largest, 1, 1e-3);
    EXPECT_DOUBLE_EQ(omega.c2, 5);
    EXPECT_TRUE(omega.Contains(f, Matrix{{5}}));
    EXPECT_FALSE(omega.Contains(f, Matrix{{6}}));
    EXPECT_FALSE(omega.Contains(Matrix{{radius, 4}, {0, radius}}, Matrix{{5}}));
  }
}

}  // namespace
}  // namespace nlq::testing
