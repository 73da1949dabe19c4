// What the plant's own costs say that a model got wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/episode_runner.h"
#include "client/math/statistics.h"
#include "client/synthesise/landscape.h"
#include "common/status.h"

namespace nlq {

// Pairs of episodes on the plant, each set against the model's from the same
// start. Costs are in the landscape's units.
struct Discrepancy {
  // The pairs in which both episodes ran their full time, at a sane cost. The
  // rest could only poison an estimate, and are counted instead.
  std::vector<int> whole;
  int lost_first = 0;
  int lost_second = 0;
  // For each whole pair: first cost less second, on the plant less the model.
  std::vector<double> differences;
  // For each whole pair, if asked for: the model's gradient along the path that
  // the plant took, less its gradient along a path of its own.
  Matrix path_errors;
  RunningMean cost;  // On the plant, in its own units.
  RunningMean rise;  // From the second episode's cost to the first's.
  // The plant's own time limit, if that cut most episodes short.
  std::optional<int> time_limit;
};

// Pair j runs at row j of `first` and of `second`, on one seed if the plant
// replays. Path errors are taken at `centre`, if it isn't empty.
absl::StatusOr<Discrepancy> MeasureDiscrepancy(
    EpisodeRunner& runner, const Landscape& landscape, const Matrix& first,
    const Matrix& second, const Vector& centre, uint64_t seed);

// What such pairs say of a step from the second policy to the first.
struct StepVerdict {
  double gain;
  double standard_error;
  bool no_worse;  // Whether the step didn't prove worse on the plant.
};
StepVerdict JudgeStep(const Discrepancy& found, double gain_on_model);

}  // namespace nlq
