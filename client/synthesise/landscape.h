#pragma once

#include <cstdint>
#include <vector>

#include "client/analyse/simulator.h"
#include "client/identify/model.h"
#include "client/statistics.h"
#include "common/policy.h"

namespace nlq {

// A weighted mean over scenarios, in a Landscape's units.
struct Evaluation {
  double value = 0;
  Vector gradient;
  Vector losses;  // Of each episode.
  Estimate cost;  // The plain mean without penalties, in the plant's units.
  // What sampling leaves between this mean's minimum and the true one.
  double sampling_gap = 0;
  int runaways = 0;  // Episodes that went far past the usual cost.
};

// The cost that is minimised on a model.
struct Objective {
  int horizon = 0;
  uint64_t seed = 0;  // Of the simulated episodes.
  // The last state is charged this share of its LQR cost to go.
  double terminal_share = 0;
  double start_scale = 1;  // Below 1, episodes start nearer the setpoint.
};

// A model's cost around one policy, the anchor, in natural coordinates theta:
//
//   K = anchor + sqrt(J) (R + B'PB)^-1/2 theta S^-1/2,
//
// where J is the anchor's cost and S the sum over an episode of psi psi'. Costs
// are in units of J. A step of length s away from the best gains then costs
// about s^2, whatever the units, and redundant features have no coordinate.
class Landscape {
 public:
  Landscape(const Model& model, Policy anchor, const Objective& objective);

  const Model& model() const { return *model_; }
  const ModelSimulator& simulator() const { return simulator_; }
  const std::vector<std::string>& basis() const { return anchor_.basis; }
  int horizon() const { return objective_.horizon; }
  double unit() const { return unit_; }  // J.
  // 0 if nearly all of the anchor's episodes run away, or none moves.
  Index dimension() const { return by_action_.cols() * by_feature_.cols(); }

  Policy At(const Vector& theta) const;
  // The gains alone, as ModelSimulator takes them.
  Matrix Gains(const Vector& theta) const;
  // Takes a gradient in the gains to one in theta.
  Vector Whiten(const Vector& gradient) const;

  // `count` episodes of the model. A larger sample extends a smaller one.
  Scenarios Sample(Index count) const;
  // With no `weights`, the plain mean. A runaway counts by the logarithm of its
  // cost: dearly, but without drowning the rest.
  Evaluation Evaluate(const Vector& theta, const Scenarios& scenarios,
                      const Vector& weights = {}) const;

  // The anchor's mean gradient in the gains themselves, runaways left out.
  Vector GradientInGains(const Scenarios& scenarios) const;

  // R + B'PB and S, and the steps in which the anchor runs up most of its cost.
  const Matrix& curvature() const { return curvature_; }
  const Matrix& moments() const { return moments_; }
  int busy_steps() const { return busy_steps_; }

 private:
  void Survey();
  double Weigh(double cost, double slope, double& loss) const;

  const Model* model_;
  Policy anchor_;
  Objective objective_;
  ModelSimulator simulator_;
  double unit_ = 1;
  int busy_steps_ = 1;
  Matrix curvature_, moments_;
  Matrix by_action_, by_feature_;
  Vector rough_scale_;  // Whitens a gradient as if nothing were correlated.
};

}  // namespace nlq
