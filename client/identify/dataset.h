#pragma once

#include <array>
#include <vector>

#include "client/math/matrix.h"
#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

// The steps seen on a plant, a row each, in physical values. An episode's steps
// are consecutive rows.
struct Dataset {
  struct Episode {
    Index first;
    Index steps;
  };

  Matrix outputs;
  Matrix actions;          // As requested.
  Matrix next;             // The outputs after the step.
  Matrix costs;            // One column.
  std::vector<int> times;  // From 0 in each episode.
  // The row for the same time in another episode on the same seed, or -1. With
  // these common random numbers, the contrast of a pair is free of noise.
  std::vector<int> partners;
  Matrix starts;  // Independent draws of the first outputs.
  Matrix exits;   // The outputs at which the plant terminated an episode.

  Index rows() const { return std::ssize(times); }
  std::vector<Episode> Episodes() const;
  // For each step of three episodes on one seed, the last of which lies midway
  // between the others, their rows. On a linear plant, the second difference of
  // their costs is the cost's curvature, free of noise.
  std::vector<std::array<int, 3>> Triples() const;
  // The latest episodes, of about `count` rows in all.
  Dataset Latest(Index count) const;
  // Without the episodes whose dearest step ran away from a typical episode's.
  Dataset WithoutRunaways() const;
  // The mean cost of a step, above the least.
  double UsualCost() const;
};

// Recorded episodes. If `paired`, episodes 2j and 2j + 1 share a seed.
struct Experiment {
  RolloutResult episodes;
  int horizon = 0;
  bool paired = false;

  // A row for each step that the episode took, and in Outputs one more.
  Matrix Outputs(int episode) const;
  Matrix Actions(int episode) const;
  Vector Costs(int episode) const;
};

// Adds the experiment's steps, but not its starts. An episode is cut where it
// breaks, or runs away from `usual_cost`, since such steps would swamp a fit.
void AddSteps(const Experiment& experiment, Dataset& data,
              double usual_cost = INFINITY);

// The first outputs of each episode, once for each seed.
Matrix StartsOf(const Experiment& experiment);

// Each row of `outputs` less the setpoint, with angles the shorter way round.
Matrix Errors(const Description& plant, const Matrix& outputs);

// `actions` as the plant applies them: within its limits.
Matrix Applied(const Description& plant, const Matrix& actions);

// For each output, its typical distance from the setpoint, which is positive.
Vector OutputScale(const Description& plant, const Dataset& data);

// For each output, the full turn at which it wraps, or 0 if it was never seen
// to.
Vector Periods(const Dataset& data);

// `differences` of outputs, each taken the short way round.
Matrix Unwrapped(Matrix differences, const Vector& periods);

// Each step's change in the outputs, with no jump where an angle wraps.
Matrix Changes(const Dataset& data);

// Rows of a Dataset in the order that Regression wants: `pairs` rows, then
// their partners, then those that have none.
struct Arrangement {
  std::vector<int> rows;
  Index pairs = 0;
};

// About `max_rows` at most, of the steps from time `first_time` on. An early
// step far from all later ones is left out.
Arrangement Arrange(const Dataset& data, Index max_rows, int first_time = 0);

// For each of `rows`, the rows of `signals` that lie from `first_lag` to
// `last_lag` steps before it, side by side. They are 0 before an episode.
Matrix Lagged(const Dataset& data, const Matrix& signals,
              const std::vector<int>& rows, int first_lag, int last_lag);

// The correlation of each of `signals`, at `rows`, with itself a step before.
Vector Persistence(const Dataset& data, const Matrix& signals,
                   const std::vector<int>& rows);

// The largest share of an output's changes that `residuals` leave unexplained.
// Where there are pairs it is taken on their contrasts, so noise doesn't count.
double Misfit(const Dataset& data, const Matrix& residuals);

}  // namespace nlq
