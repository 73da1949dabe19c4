// The plant's gradient less the model's, in a Landscape's coordinates.
#pragma once

#include <cstdint>

#include "client/episode_runner.h"
#include "client/learn/discrepancy.h"
#include "client/synthesise/landscape.h"
#include "common/status.h"

namespace nlq {

// The mean of some sampled vectors.
struct MeanVector {
  Vector mean;
  double noise = 0;  // Its expected squared error.
  bool significant = false;

  // `samples` has a row for each.
  static MeanVector Of(const Matrix& samples);
};

// What is believed of one part of the error.
struct Belief {
  Vector mean;
  double noise = 0;  // Its expected squared error.

  // `surprise` estimates the truth less `mean`. It is weighed by its noise
  // against this one's or, if it is significant, against its own size. So the
  // belief stays 0 until there is evidence, a bias that fades as batches grow.
  void Update(const MeanVector& surprise);
};

// Two parts that add up to the whole error.
struct KnownError {
  Belief
      along_path;  // In how cost answers a change of gains, along a given path.
  Belief of_path;  // From the plant's taking other paths than the model's.

  Vector Sum() const { return along_path.mean + of_path.mean; }
};

struct GradientError {
  // What `known` leaves of each part. Each mean is unbiased however wrong the
  // model is, up to the error of a central difference.
  MeanVector along_path, of_path;
  // The largest share of the cost that the error along the path could still be
  // losing without having shown up.
  double resolution = 0;
  Discrepancy discrepancy;
};

// Runs `pairs` of episodes at theta + rU and theta - rU, for random unit
// directions U. The model's prediction serves as a control variate, so the
// estimate's variance is that of the model's error alone.
absl::StatusOr<GradientError> MeasureGradientError(EpisodeRunner& runner,
                                                   const Landscape& landscape,
                                                   const Vector& theta,
                                                   const KnownError& known,
                                                   Index pairs, uint64_t seed);

}  // namespace nlq
