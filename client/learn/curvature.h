#pragma once

#include <span>
#include <vector>

#include "client/learn/estimator.h"
#include "client/learn/method.h"

namespace nlq {

// Near a good policy, moving the gains by M adds about tr(M' H M S) to the
// cost, where H = R + B' P B and S = E sum_t psi psi'.
struct Curvature {
  int p = 0;
  std::vector<double> actions;   // H
  std::vector<double> features;  // S
  // The mean square of one episode's S, relative to that of S: near 1 if each
  // episode visits every direction, and n + d if each visits only one.
  double unevenness = 1;

  // S comes from the recording. An empty `actions` is guessed: doubling an
  // action is taken to add `cost_scale`.
  static absl::StatusOr<Curvature> Measure(const Description& plant,
                                           const Recording& recording,
                                           std::vector<double> actions,
                                           double cost_scale);

  double CostOf(std::span<const double> move) const;
  // Over moves of unit norm: the mean cost, and a bound on the largest.
  double Mean() const;
  double Largest() const;
  // How many times more the dearest single gain costs than the cheapest.
  double Spread() const;
  // Coordinates in which every move of unit norm costs 1.
  Coordinates Whitening() const;
};

}  // namespace nlq
