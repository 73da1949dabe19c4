#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <vector>

#include "client/identify/model.h"
#include "common/controller.h"

namespace nlq {

// Episodes to simulate.
struct Scenarios {
  Matrix starts;      // A row of the model's states for each.
  uint64_t seed = 0;  // For the model's noise.
  double noise_scale = 1;
  // If not empty, horizon x n for each episode, in place of that noise.
  std::vector<Matrix> disturbances;

  // The model's own, with starts and noise `scale` times as far out. A larger
  // sample extends a smaller one.
  static Scenarios Of(const Model& model, Index count, uint64_t seed,
                      double scale = 1);
};

// What is charged beside the plant's own cost.
struct Penalties {
  // If not empty, W: s'Ws on the last deviation s of the state and the memory.
  Matrix terminal;
  double barrier = 0;  // A step's charge at the edge of the safe region.
};

// The results of the consecutive episodes from `first`, a row each.
struct SimulatedTile {
  Index first;
  Vector costs;
  Vector penalties;
  Eigen::ArrayX<bool> lost;  // It left the safe region, or ended running away.
  // Of cost plus penalty, in the entries of each Block in turn.
  Matrix gradients;
  // With kPaths, for each step kept: what the gains multiplied, then what the
  // memory's update did; and a column of costs.
  std::vector<Matrix> operands;
  Matrix step_costs;
};

// What simulated episodes cost, penalties included, and which were lost.
struct Performance {
  Vector costs;
  Eigen::ArrayX<bool> lost;

  double LostShare() const { return lost.cast<double>().mean(); }
  // Of those that weren't lost.
  double MeanCost() const;
};

// Runs policies on a model, a tile of episodes at a time, with no plant steps.
// Gradients come from the adjoint of the closed loop.
class ModelSimulator {
 public:
  enum Want { kCosts, kGradients, kPaths };
  struct Request {
    Want want = kCosts;
    Matrix own_gains;  // Or a row for each episode, except with kGradients.
    int stride = 1;    // With kPaths, one step in so many is kept.
  };

  // The model must outlive this.
  ModelSimulator(const Model& model, int horizon, Penalties penalties = {});

  // The policy must be known to parse. `visit` is called for every tile, from
  // several threads.
  void Run(const Policy& policy, const Scenarios& scenarios,
           const Request& request,
           absl::FunctionRef<void(const SimulatedTile&)> visit) const;

  Performance Perform(const Policy& policy, const Scenarios& scenarios,
                      const Matrix& own_gains = {}) const;

  // Roughly, the arithmetic operations in an episode and its gradient.
  double Work(const Policy& policy) const;

 private:
  struct Tapes;

  Tapes Compile(const Policy& policy, double noise_scale,
                const Request& request) const;
  SimulatedTile RunTile(const Tapes& tapes, const Scenarios& scenarios,
                        const Request& request, Index first) const;

  const Model* model_;
  int horizon_;
  Penalties penalties_;
};

}  // namespace nlq
