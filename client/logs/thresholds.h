// What the reading and the fitting of logs decide by.
#pragma once

#include <cstddef>

#include "client/math/matrix.h"

namespace nlq {

inline constexpr struct LogThresholds {
  // Of one file. docs/limits.md lists them for users.
  size_t most_bytes = size_t{512} << 20;
  size_t most_rows = 4'000'000;
  size_t most_numbers = 32'000'000;

  // A hole of so many samples is bridged in a signal that is smooth: whose
  // usual step, and whose change across the hole, are below this share of its
  // range. Any other hole ends an episode.
  Index longest_bridge = 5;
  double smooth_step = 0.1;
  // A clock within this share of dt is taken to tick at dt.
  double same_rate = 0.02;

  // Longer logs are cut into pieces, of which the liveliest are fitted.
  Index fit_rows = 20'000;
  Index piece_rows = 2000;
  Index fewest_rows = 40;
  double kept_aside = 0.25;
  // A free run finds its first state from so many rows.
  Index settling_rows = 30;

  // With so few moves of the actions a log is a step test. It gets a linear
  // model, and so many rows of rest before its first move.
  Index step_test_moves = 3;
  Index rest_rows = 64;
  int longest_step_delay = 256;
  // An action is predictable if less than this share of it is news.
  double least_news = 0.02;

  // Bounds on the work of refining by simulation error.
  Index refined_rows = 4000;
  Index refined_episodes = 8;
  Index refined_parameters = 200;
  // A free run's errors are few independent samples, which more terms overfit.
  int refined_terms = 3;
  // Those can't save a model with this many times another's squared errors.
  double hopeless_start = 30;
} kLogs;

}  // namespace nlq
