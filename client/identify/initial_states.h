#pragma once

#include <cstdint>
#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// Where a plant starts its episodes. A few hundred draws pin down a box, a
// Gaussian or a sphere far better than they stand in for one, so those are used
// for as long as the draws agree. Otherwise the draws themselves serve.
class InitialStates {
 public:
  InitialStates() = default;
  // `draws` has a row for each start.
  InitialStates(Matrix draws, const Vector& setpoint);

  // Normal about `centre`, with these standard deviations.
  static InitialStates Gaussian(const Vector& centre, const Vector& sizes);

  // A row for each start. A larger sample extends a smaller one.
  Matrix Sample(Index count, uint64_t seed) const;

  // How many different starts Sample can give, or 0 if there is no limit.
  Index distinct() const { return draws_.rows(); }

 private:
  struct Marginal {
    bool uniform;
    double centre;
    double size;  // The half-width, or the standard deviation.
  };

  bool FitMarginals(const Matrix& draws, const Vector& setpoint);

  Vector centre_;
  double radius_ = 0;  // Of a sphere, if it is one.
  std::vector<Marginal> marginals_;
  Matrix draws_;
};

}  // namespace nlq
