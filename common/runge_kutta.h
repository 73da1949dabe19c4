#pragma once

#include <absl/functional/function_ref.h>

#include <array>

#include "common/compute/graph.h"

namespace nlq {

// One step of the classical Runge-Kutta method:
//
//   next = x + h sum_k kWeights[k] rate(stages[k]).
struct RungeKuttaStep {
  // Stage k lies this share of the step along the rate at the stage before.
  static constexpr std::array<double, 4> kAdvance = {0, 0.5, 0.5, 1};
  static constexpr std::array<double, 4> kWeights = {1. / 6, 1. / 3, 1. / 3,
                                                     1. / 6};
  std::array<Nodes, 4> stages;
  Nodes next;
};

// The stages share one graph, so terms without the state are computed once.
RungeKuttaStep RungeKutta(Graph& graph, const Nodes& x, double h,
                          absl::FunctionRef<Nodes(const Nodes&)> rate);

}  // namespace nlq
