// What a run's model says of a policy, with no plant steps.
#pragma once

#include <optional>
#include <vector>

#include "client/analyse/margins.h"
#include "client/identify/model.h"
#include "client/run/state.h"

namespace nlq {

struct MarginRange {
  Margins worst, best;
  double most_gain = 0;  // The best of gain(), which `best` may overstate.
};

struct ActuatorReview : Sensitivity::Findings {
  std::optional<MarginRange> range;
};

// The loop at the setpoint.
struct Review {
  Model model;
  int horizon;
  StateSpace plant, loop;
  Sensitivity sensitivity;
  std::vector<ActuatorReview> actuators;
  Margins margins;  // The worst over the actuators.
  // Of those, over the plants that the data allow. Unset if the fit is exact.
  std::optional<MarginRange> range;
  int plants = 0;
  bool plant_varies = false;
};

// Fails with kNotFound, and says why, if the run has no model.
absl::StatusOr<Review> ReviewPolicy(const RunState& state,
                                    const Policy& policy);

// The same for the run's result, or null if it lacks either.
absl::StatusOr<std::optional<Review>> ReviewRun(const RunState& state);

}  // namespace nlq
