#pragma once

#include <vector>

#include "client/math/statistics.h"
#include "client/synthesise/design.h"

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

// How the cost that is minimised differs from the design's own.
struct Objective {
  // The last state is charged this share of the anchor's cost to go.
  double terminal_share = 0;
  double scale = 1;          // Of the starts and the noise.
  bool tunes_memory = true;  // Or only the gains.
};

// A model's cost around one policy, the anchor, in the coordinates theta of the
// natural gradient:
//
//   K = anchor + sqrt(J) (R + B'PB)^-1/2 theta S^-1/2,
//
// where J is the anchor's cost and S the sum over an episode of psi psi'. The
// memory's matrices are treated alike, with its cost to go for R + B'PB. Costs
// are in units of J. A step of length s away from the best gains then costs
// about s^2, whatever the units, and redundant features have no coordinate.
class Landscape {
 public:
  // The design must outlive this.
  Landscape(const Design& design, Policy anchor,
            const Objective& objective = {});

  const Design& design() const { return *design_; }
  const Model& model() const { return *design_->model; }
  const Policy& anchor() const { return anchor_; }
  // With the objective's penalties.
  const ModelSimulator& simulator() const { return simulator_; }
  int horizon() const { return design_->horizon; }
  double unit() const { return unit_; }  // J.
  // 0 if nearly all of the anchor's episodes run away, or none moves.
  Index dimension() const;

  Policy At(const Vector& theta) const;
  // Takes a gradient in the policy's entries to one in theta.
  Vector Whiten(const Vector& gradient) const;

  // `count` episodes of the model. A larger sample extends a smaller one.
  Scenarios Sample(Index count) const;
  // With no `weights`, the plain mean. A runaway counts by the logarithm of its
  // cost: dearly, but without drowning the rest.
  Evaluation Evaluate(const Vector& theta, const Scenarios& scenarios,
                      const Vector& weights = {}) const;

  // The anchor's mean gradient in the gains themselves, runaways left out.
  Vector GradientInGains(const Scenarios& scenarios) const;

  // What a block's rows cost when they are disturbed, and S of its operand.
  const Matrix& curvature(Block block = Block::kGains) const {
    return parts_[static_cast<int>(block)].curvature;
  }
  const Matrix& moments(Block block = Block::kGains) const {
    return parts_[static_cast<int>(block)].moments;
  }
  // The steps in which the anchor runs up most of its cost.
  int busy_steps() const { return busy_steps_; }

 private:
  // Of one Block.
  struct Part {
    Matrix curvature, moments;
    Matrix by_row, by_column;  // Their inverse roots.
  };

  void Survey();
  double Weigh(double cost, double slope, double& loss) const;

  const Design* design_;
  Policy anchor_;
  Objective objective_;
  ModelSimulator simulator_;
  double unit_ = 1;
  int busy_steps_ = 1;
  std::vector<Part> parts_;  // Of the blocks that are tuned.
  Vector rough_scale_;  // Whitens a gradient as if nothing were correlated.
};

}  // namespace nlq
