// A plant of the paper's form whose matrices the tests know. Costs and
// trajectories come from the product's own simulator.
#pragma once

#include <memory>
#include <vector>

#include "client/identify/dataset.h"
#include "client/math/matrix.h"
#include "common/plant.h"
#include "common/policy.h"

namespace nlq::testing {

// n = p = d = 2 and phi = sin(2x), with starts in a box of half-width 2.
class KnownPlant {
 public:
  static constexpr double kLipschitz = 2;
  // Steps after which what is left of an infinite sum is below rounding.
  static constexpr int kForever = 60;

  // C is proportional to `nonlinearity`.
  explicit KnownPlant(double nonlinearity);

  Plant& plant() const { return *plant_; }
  Policy PolicyOf(const Matrix& k) const;
  Matrix KLin() const;
  // A - B K1 and C - B K2.
  Matrix Linear(const Matrix& k) const { return a - b * k.leftCols(2); }
  Matrix Nonlinear(const Matrix& k) const { return c - b * k.rightCols(2); }

  // States are rows throughout.
  Matrix Starts(int count) const;
  static Matrix Psi(const Matrix& states);
  Matrix Trajectory(const Matrix& k, const Matrix& start) const;
  // C(K) for the distribution that is uniform on `starts`.
  double Cost(const Matrix& k, const Matrix& starts) const;
  // Of that cost, by central differences.
  Matrix Gradient(const Matrix& k, const Matrix& starts) const;

  Matrix a, b, c, q, r;

 private:
  Experiment Run(const Matrix& k, const Matrix& starts, bool record) const;

  std::unique_ptr<Plant> plant_;
};

}  // namespace nlq::testing
