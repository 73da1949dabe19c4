#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/identify/cost_model.h"
#include "client/identify/dynamics.h"
#include "client/identify/initial_states.h"
#include "client/identify/linear_fit.h"
#include "client/identify/predictor.h"
#include "common/compute/tiles.h"
#include "common/policy.h"
#include "common/system.h"

namespace nlq {

// The equations that a search of the data has found.
struct Equations {
  FittedDynamics measured;
  std::optional<Predictor> hidden;  // If the outputs aren't the whole state.
};

// All that the data say about a plant: enough to simulate its episodes. Its
// state is the outputs, in physical values, and then any hidden states.
struct Model {
  // The state before each row of some data, and the noise that each step needs
  // for the model to follow them.
  struct Explanation {
    Matrix states, noise;
  };

  Description plant;
  Equations equations;
  // How any hidden states move, and their likeliest start. The outputs are
  // `readout` times them.
  Memory observer;
  Matrix readout;
  std::vector<bool>
      driven;  // With hidden states: which outputs answer anything else.
  CostModel cost;
  // Draws of the noise that a step adds to the outputs. They are the residuals,
  // resampled, so that jumps in a reference stay jumps.
  Tiles noise;
  Vector noise_size;    // Its root mean square.
  Matrix drawn_starts;  // The first outputs that the plant has shown.
  InitialStates initial_outputs;
  // Times standard normals, what the first hidden states differ from the
  // observer's start by.
  Matrix hidden_spread;
  // Where episodes go on: the published limits, and any that the plant has
  // shown by ending an episode.
  Bounds safe;
  LinearFit linear;       // About the operating point.
  Matrix output_weights;  // The cost, as far as the outputs alone explain it.

  Index rows = 0;         // Of the data.
  bool noisy = false;     // Whether the noise is random, and more than a trace.
  bool accurate = false;  // Whether it predicts what actions do, noise aside.
  // Whether it does so to a trace from the outputs alone, and every cost too.
  bool exact = false;
  bool needs_offset = false;  // Whether the setpoint needs more than the trim.
  // Whether the plant rests at its setpoint until it is pushed. The initial
  // states then stand for disturbances.
  bool at_rest = false;

  int states() const { return static_cast<int>(linear.a.rows()); }
  // The state at the operating point.
  std::vector<double> Origin() const;
  // Its input is the noise. The model must outlive it.
  System AsSystem() const;
  // The nonlinear terms that the data called for.
  const Terms& terms() const;

  // A row for each. A larger sample extends a smaller one.
  Matrix SampleStates(Index count, uint64_t seed) const;
  // The likeliest state behind each row of first outputs.
  Matrix StatesFor(const Matrix& outputs) const;
  Explanation Explain(const Dataset& data) const;

  // Common random numbers cancel it, or there is next to none.
  bool NoiseIsNoObstacle() const { return plant.replayable || !noisy; }
};

}  // namespace nlq
