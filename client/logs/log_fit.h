// From a log to a model of the dynamics.
#pragma once

#include "client/identify/model.h"
#include "client/logs/log.h"

namespace nlq {

// A log, with what it shows of how it was made.
struct Experience {
  // `plant` needs only its names and dt. Fails if the log can't tell enough.
  static absl::StatusOr<Experience> Of(Description plant, Log log);

  Description plant;  // About the operating point of the fit.
  Dataset data;
  bool step_test = false;
  bool from_rest =
      false;  // Whether all of it follows from the operating point.
  bool closed_loop = false;
  Index assumed_rows = 0;  // Of rest, put before a step test that had too few.
};

// A Model of `data`, which are rows of the experience, with no cost or starts.
Model FitLog(const Experience& experience, const Dataset& data);

// The first rows of `data`, and the rest.
std::pair<Dataset, Dataset> Split(const Dataset& data, Index first_rows);

}  // namespace nlq
