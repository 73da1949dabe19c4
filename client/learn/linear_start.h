#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/episode_runner.h"
#include "client/identify/model.h"
#include "client/learn/options.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

struct LinearStart {
  // The paper's K^lin: least squares on x' = A x + C phi(x) + B u and on the
  // costs, then the Riccati equation.
  Policy k_lin;
  // Set if K^lin doesn't hold on the plant itself: a static policy from a
  // fuller model of the same data.
  std::optional<Policy> fallback;
  // R + B' P B of the fit, p x p: the cost's curvature in the action.
  std::vector<double> action_curvature;
  // The horizon asked for, or the plant's, or one long enough to settle in.
  int horizon = 0;
  std::vector<std::string> notes;
  Dataset data;
};

// The fullest model of data that were gathered all at once.
absl::StatusOr<Model> ModelOf(const Description& plant,
                              std::span<const std::string> basis,
                              const Dataset& data, uint64_t seed);

// Identifies the plant from states and costs alone. An error says why no gain
// stabilises it, or that the budget was too small, and what to try.
absl::StatusOr<LinearStart> FindLinearStart(EpisodeRunner& runner,
                                            const LearnOptions& options);

}  // namespace nlq
