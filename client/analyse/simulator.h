#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/identify/model.h"
#include "client/math/matrix.h"

namespace nlq {

// Episodes to simulate.
struct Scenarios {
  Matrix starts;      // A row for each.
  uint64_t seed = 0;  // For the model's noise.
  // If not empty, horizon x n for each episode: added to the state in place of
  // all that noise.
  std::vector<Matrix> disturbances;
};

// What is charged beside the plant's own cost.
struct Penalties {
  Matrix terminal;     // If not empty, W: x'Wx on the last deviation.
  double barrier = 0;  // A step's charge at the edge of the safe region.
};

// The results of the consecutive episodes from `first`, a row each.
struct SimulatedTile {
  Index first;
  Vector costs;
  Vector penalties;
  Matrix gradients;  // Of cost plus penalty, in the gains taken row by row.
  // With kPaths: at each step, the features that the policy saw and the cost.
  std::vector<Matrix> features;
  Matrix step_costs;
};

// Runs policies on a model, a tile of episodes at a time, with no plant steps.
class ModelSimulator {
 public:
  enum Want { kCosts, kGradients, kPaths };

  // The model must outlive this, and the basis must be known to parse.
  ModelSimulator(const Model& model, std::vector<std::string> basis,
                 int horizon, Penalties penalties = {});

  // `gains` has one row for all episodes or, except with kGradients, a row for
  // each. `visit` is called for every tile, from several threads.
  void Run(const Matrix& gains, const Scenarios& scenarios, Want want,
           absl::FunctionRef<void(const SimulatedTile&)> visit) const;

  Vector Costs(const Matrix& gains, const Scenarios& scenarios) const;

  // Roughly, the arithmetic operations in an episode and its gradient.
  double Work() const;

 private:
  struct Step;
  struct Tapes;

  Step AddStep(Graph& graph, const Matrix& gains, bool disturbed) const;
  Tapes Compile(const Matrix& gains, bool disturbed, Want want) const;
  SimulatedTile RunTile(const Tapes& tapes, const Matrix& gains,
                        const Scenarios& scenarios, Want want,
                        Index first) const;

  const Model* model_;
  std::vector<std::string> basis_;
  int horizon_;
  Penalties penalties_;
};

}  // namespace nlq
